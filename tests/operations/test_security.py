"""SASL and TLS against a real broker, with a certificate made for the occasion."""

import json
import logging
import subprocess
import uuid

import pytest

import learntrace
from learntrace.types.errors import ConfigurationError
from learntrace.types.settings import Settings
from learntrace_consumer.ops.topic import ensure_topic
from scripts.servers import Kafka, free_port
from tests.support import cli, count, drain, eventually

PASSWORD, KEY_PASSWORD = uuid.uuid4().hex, uuid.uuid4().hex


def certify(folder):
    folder.mkdir(exist_ok=True)
    for command in (
        "req -x509 -newkey rsa:2048 -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 "
        f"-keyout key.pem -out cert.pem -passout pass:{KEY_PASSWORD}",
        f"pkcs12 -export -inkey key.pem -in cert.pem -out store.p12 -passin pass:{KEY_PASSWORD} "
        "-passout pass:broker",
    ):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def listeners(tmp_path_factory):
    """The address and the client's options, by protocol."""
    folder = certify(tmp_path_factory.mktemp("tls"))
    sasl, tls = (f"127.0.0.1:{free_port()}" for _ in range(2))
    login = "org.apache.kafka.common.security.plain.PlainLoginModule"
    server = Kafka(
        {
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{login} required user_lms="{PASSWORD}";'
            ),
            "ssl.keystore.type": "PKCS12",
            "ssl.keystore.location": str(folder / "store.p12"),
            "ssl.keystore.password": "broker",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": str(folder / "cert.pem"),
            "ssl.client.auth": "required",
        }
    )
    server.properties["listeners"] += f",SASL_SSL://{sasl},SSL://{tls}"
    trust = {"ssl_cafile": str(folder / "cert.pem")}
    account = {"sasl_plain_username": "lms", "sasl_plain_password": PASSWORD}
    identity = {"ssl_certfile": trust["ssl_cafile"], "ssl_keyfile": str(folder / "key.pem")}
    with server:
        yield {
            "SASL_SSL": (sasl, trust | account | {"sasl_mechanism": "PLAIN"}),
            "SSL": (tls, trust | identity | {"ssl_password": KEY_PASSWORD}),
        }


@pytest.fixture
def use(listeners, sqlite_url, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("LEARNTRACE_DATABASE_URL", sqlite_url)
    monkeypatch.setenv("LEARNTRACE_TOPIC", name := uuid.uuid4().hex)
    monkeypatch.setenv("LEARNTRACE_GROUP", name)
    monkeypatch.setenv("LEARNTRACE_PARTITIONS", "1")

    def use(protocol, **changes):
        address, options = listeners[protocol]
        options = options | {"security_protocol": protocol} | changes
        monkeypatch.setenv("LEARNTRACE_KAFKA", address)
        monkeypatch.setenv("LEARNTRACE_KAFKA_OPTIONS", json.dumps(options))

    return use


@pytest.mark.parametrize("protocol", ["SASL_SSL", "SSL"])
def test_answers_flow_and_no_debug_log_shows_a_secret(use, sqlite_url, caplog, protocol):
    use(protocol)
    ensure_topic(Settings())
    with learntrace.connect(kafka_timeout_s=60) as sdk:
        assert sdk.record_response("ada", "q", correct=True).via == "kafka"
    drain()
    assert count(sqlite_url, "responses") == 1
    assert "Starting KafkaAdminClient" in caplog.text
    assert PASSWORD not in caplog.text
    assert KEY_PASSWORD not in caplog.text


def test_a_wrong_password_stops_the_worker_and_sends_the_client_to_sql(use, caplog):
    use("SASL_SSL", sasl_plain_password="not-the-password")
    error = cli("consume", status=1, timeout=200).stderr
    assert "Kafka refused this worker" in error
    with learntrace.connect() as sdk:
        assert sdk.record_response("ada", "q", correct=True).via == "sql"
        eventually(lambda: "SaslAuthenticationFailed" in caplog.text)
    assert "not-the-password" not in error + caplog.text


def test_a_broker_with_an_unknown_certificate_gets_no_answers(use, tmp_path, caplog):
    use("SASL_SSL", ssl_cafile=str(certify(tmp_path / "other") / "cert.pem"))
    assert "CERTIFICATE_VERIFY_FAILED" in cli("consume", status=1, timeout=60).stderr
    with learntrace.connect() as sdk:
        assert sdk.record_response("ada", "q", correct=True).via == "sql"
        eventually(lambda: "CERTIFICATE_VERIFY_FAILED" in caplog.text)


@pytest.mark.parametrize(
    "options",
    [{"security_protocol": "ssl"}, {"ssl_cafile": "missing.pem"}, {"sasl_mechanism": "PLAIN"}],
)
def test_options_that_would_mean_plain_text_or_endless_retries_are_refused(sqlite_url, options):
    with pytest.raises(ConfigurationError, match=next(iter(options))):
        learntrace.connect(sqlite_url, kafka=f"127.0.0.1:{free_port()}", kafka_options=options)
