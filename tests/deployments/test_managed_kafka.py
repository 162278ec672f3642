"""A broker as managed services run it: OAUTHBEARER, and nothing allowed but what is granted."""

import json
import logging
import threading
import time
import uuid
from base64 import b64decode, urlsafe_b64encode
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from kafka import KafkaConsumer, TopicPartition
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

import learntrace
from learntrace import OVERALL
from scripts.servers import Kafka, free_port
from tests.faults import tools
from tests.support import cli, count, drain, eventually, sql

SECRET = uuid.uuid4().hex
# As docs/guides/operations.md has them.
LEAST = {
    "client": {"TOPIC": ["WRITE", "READ"]},
    "worker": {"TOPIC": ["READ"], "GROUP": ["READ"]},
}


def token_of(name):
    parts = {"alg": "none"}, {"sub": name, "iat": time.time() - 60, "exp": time.time() + 3600}
    return "".join(
        urlsafe_b64encode(json.dumps(p).encode()).decode().strip("=") + "." for p in parts
    )


def clients_token():
    return token_of("client")


class Issuer(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        name, secret = b64decode(self.headers["Authorization"].split()[1]).decode().split(":")
        self.send_response(200 if secret == SECRET else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": token_of(name), "expires_in": 600}).encode())


@pytest.fixture(scope="module")
def broker():
    login = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
    server = Kafka(
        {
            "sasl.enabled.mechanisms": "OAUTHBEARER",
            "listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config": (
                f'{login} required unsecuredLoginStringClaim_sub="broker";'
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "log.cleaner.backoff.ms": "200",
        }
    )
    server.sasl = f"127.0.0.1:{free_port()}"
    server.properties["listeners"] += f",SASL_PLAINTEXT://{server.sasl}"
    server.properties["listener.security.protocol.map"] += ",SASL_PLAINTEXT:SASL_PLAINTEXT"
    with server, ThreadingHTTPServer(("127.0.0.1", 0), Issuer) as issuer:
        threading.Thread(target=issuer.serve_forever, daemon=True).start()
        server.token_url = f"http://127.0.0.1:{issuer.server_port}/token"
        yield server
        issuer.shutdown()


@pytest.fixture
def site(broker, sqlite_url, monkeypatch):
    name = uuid.uuid4().hex
    for setting, value in {"DATABASE_URL": sqlite_url, "KAFKA": broker.sasl}.items():
        monkeypatch.setenv(f"LEARNTRACE_{setting}", value)
    for setting in ("TOPIC", "GROUP"):
        monkeypatch.setenv(f"LEARNTRACE_{setting}", name)

    class Site:
        topic = name

        def create(self, **configs):
            with tools.admin(broker.address) as admin:
                topic = {"num_partitions": 1, "replication_factor": 1, "configs": configs}
                admin.create_topics({name: topic})

        def grant(self, role, rights, suffix=""):
            acls = [
                ACL(
                    f"User:{role}",
                    "*",
                    ACLOperation[right],
                    ACLPermissionType.ALLOW,
                    ResourcePattern(ResourceType[kind], name + suffix),
                )
                for kind, own in rights.items()
                for right in own
            ]
            with tools.admin(broker.address) as admin:
                assert not admin.create_acls(acls)["failed"]

        def act_as(self, role, provider=None, secret=SECRET):
            credentials = {
                "token_url": broker.token_url,
                "client_id": role,
                "client_secret": secret,
            }
            options = {
                "security_protocol": "SASL_PLAINTEXT",
                "sasl_mechanism": "OAUTHBEARER",
                "sasl_oauth_token_provider": provider or credentials,
            }
            monkeypatch.setenv("LEARNTRACE_KAFKA_OPTIONS", json.dumps(options))

    return Site()


def test_the_least_rights_are_enough_even_on_a_compacted_topic(site, broker, sqlite_url, caplog):
    caplog.set_level(logging.DEBUG)
    eager = {"segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
    site.create(**{"cleanup.policy": "compact"} | eager)
    for role, rights in LEAST.items():
        site.grant(role, rights)

    def is_compacted():
        tools.produce(broker.address, site.topic, [tools.message("other")], b"default/other")
        with closing(KafkaConsumer(bootstrap_servers=broker.address)) as reader:
            reader.assign([partition := TopicPartition(site.topic, 0)])
            reader.seek(partition, 0)
            messages = reader.poll(2000).get(partition, [])
        return messages and messages[-1].offset >= len(messages)

    site.act_as("client", f"{__name__}:clients_token")
    with learntrace.connect(kafka_timeout_s=60, max_unapplied=2) as sdk:
        for number in range(21):
            assert sdk.record_response("ada", number, correct=True).via == "kafka"
        assert sdk.mastery("ada")[OVERALL].attempts == 21
    eventually(is_compacted)
    site.act_as("worker")
    cli("consume", "--until-idle", timeout=120)
    assert count(sqlite_url, "responses") == 21 + 1
    assert json.loads(tools.command("status", "--json"))["lag"] == 0
    assert SECRET not in caplog.text and clients_token()[:20] not in caplog.text


def test_a_worker_that_may_create_the_topics_does(site, sqlite_url):
    site.grant("worker", {"TOPIC": ["READ", "CREATE", "DESCRIBE_CONFIGS"], "GROUP": ["READ"]})
    site.grant("worker", {"TOPIC": ["WRITE", "CREATE"]}, ".changes")
    with learntrace.connect(kafka="") as sdk:
        sdk.record_responses(learntrace.Response("ada", n, correct=True) for n in range(6))
    site.act_as("worker")
    drain()
    assert json.loads(tools.command("status", "--json"))["problems"] == []
    assert sql(sqlite_url, "SELECT 1 FROM learntrace_serials WHERE name = 'published'")


@pytest.mark.parametrize(
    ("rights", "secret", "cause"),
    [
        ({"GROUP": ["READ"]}, SECRET, "TopicAuthorizationFailed"),
        ({"TOPIC": ["READ"]}, SECRET, "GroupAuthorizationFailed"),
        (LEAST["worker"], "wrong", "401"),
    ],
    ids=["the topic", "the group", "the secret"],
)
def test_a_worker_that_lacks_something_stops_and_names_it(site, rights, secret, cause):
    site.create()
    site.grant("worker", rights)
    site.act_as("worker", secret=secret)
    assert cause in cli("consume", status=1, timeout=60).stderr


def test_a_client_that_may_not_write_says_so_and_loses_nothing(site, caplog):
    site.create()
    site.grant("client", {"TOPIC": ["READ"]})
    site.act_as("client")
    with learntrace.connect(kafka_timeout_s=10) as sdk:
        assert sdk.record_response("ada", "q", correct=True).via == "sql"
    assert "Kafka refuses this client" in caplog.text
