"""kafka-python's options: ours, then the user's."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors
from kafka.admin import ConfigResource

from learntrace.kafka.compat import open_client, unpack_whole_batches
from learntrace.kafka.oauth import PROVIDER, token_provider
from learntrace.types.errors import ConfigurationError
from learntrace.types.settings import Settings

# The guarantees rest on these.
_RESERVED = {
    "acks",
    "allow_auto_create_topics",
    "auto_offset_reset",
    "bootstrap_servers",
    "enable_auto_commit",
    "group_id",
    "isolation_level",
    "kafka_client",
    "key_deserializer",
    "key_serializer",
    "partitioner",
    "transactional_id",
    "value_deserializer",
    "value_serializer",
}
_SECRETS = ("proxy_url", "sasl_plain_password", "socks5_proxy", "ssl_password")
_FILES = ("ssl_cafile", "ssl_certfile", "ssl_crlfile", "ssl_keyfile")
_PROTOCOLS = ("PLAINTEXT", "SASL_PLAINTEXT", "SASL_SSL", "SSL")
# At debug level these print every request, and a SASL request holds the password or token.
_WIRE_LOGGERS = ("kafka.net.connection", "kafka.protocol.parser")
_REFUSALS = (
    errors.AuthorizationError,
    errors.InvalidReplicationFactorError,
    errors.KafkaConfigurationError,
    errors.PolicyViolationError,
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
)
_TLS_REFUSALS = ("CERTIFICATE", "UNKNOWN_CA", "PEM lib")


class _Secret(str):
    """kafka-python logs its options at debug level."""

    def __repr__(self) -> str:
        return "'***'"


def options_for(client: Any, settings: Settings, **ours: Any) -> dict[str, Any]:
    """The arguments for one of kafka-python's client classes."""
    given = settings.kafka_options
    known = {
        name
        for kind in (KafkaAdminClient, KafkaConsumer, KafkaProducer)
        for name in kind.DEFAULT_CONFIG
    }
    if unknown := sorted(given.keys() - known):
        raise ConfigurationError(f"kafka_options: kafka-python has no option {unknown[0]!r}.")
    if reserved := sorted(given.keys() & _RESERVED):
        raise ConfigurationError(f"kafka_options: learntrace sets {reserved[0]!r}. Remove it.")
    _check_security(given)
    options = {
        "bootstrap_servers": [server.strip() for server in settings.kafka.split(",")],
        "client_id": "learntrace",
        "metrics_enabled": False,
        "reconnect_backoff_max_ms": 1000,
        **ours,
        **given,
        **{name: _Secret(given[name]) for name in _SECRETS if isinstance(given.get(name), str)},
    }
    if given.get("sasl_mechanism") == "OAUTHBEARER":
        options[PROVIDER] = token_provider(given.get(PROVIDER))
    return {name: value for name, value in options.items() if name in client.DEFAULT_CONFIG}


def open_consumer(settings: Settings, timeout_ms: float, **ours: Any) -> Any:
    """It commits nothing by itself, and reports a position that is out of range."""
    safe = {
        "enable_auto_commit": False,
        "auto_offset_reset": "none",
        "isolation_level": "read_committed",
        "bootstrap_timeout_ms": timeout_ms,
    }
    consumer = open_client(KafkaConsumer, options_for(KafkaConsumer, settings, **safe | ours))
    unpack_whole_batches(consumer)
    return consumer


def open_admin(settings: Settings) -> Any:
    limits = {"bootstrap_timeout_ms": 5000, "request_timeout_ms": 10_000}
    return open_client(KafkaAdminClient, options_for(KafkaAdminClient, settings, **limits))


def is_compacted(admin: Any, topic: str) -> bool | None:
    """None without the right to see it. A refused request comes back empty."""
    with suppress(errors.AuthorizationError, KeyError):
        described = admin.describe_configs([ConfigResource("TOPIC", topic)], config_filter="all")
        return "compact" in described["topic"][topic]["cleanup.policy"]["value"]
    return None


def is_refusal(error: BaseException) -> bool:
    """Whether waiting will not help. kafka-python keeps only the text of a TLS error."""
    return isinstance(error, _REFUSALS) or any(sign in repr(error) for sign in _TLS_REFUSALS)


def _check_security(given: Mapping[str, Any]) -> None:
    # kafka-python takes a misspelt protocol for plain text, and a missing file for an outage.
    protocol = given.get("security_protocol", "PLAINTEXT")
    if protocol not in _PROTOCOLS:
        raise ConfigurationError(
            f"kafka_options: security_protocol should be one of {', '.join(_PROTOCOLS)}."
        )
    for name in _FILES:
        if given.get(name) and not Path(given[name]).is_file():
            raise ConfigurationError(f"kafka_options: {name} should be the path of a file.")
    if protocol.startswith("SASL"):
        for name in _WIRE_LOGGERS:
            logging.getLogger(name).addFilter(_is_above_debug)
    elif given.get("sasl_mechanism"):
        raise ConfigurationError(
            "kafka_options: sasl_mechanism needs security_protocol SASL_SSL or SASL_PLAINTEXT."
        )


def _is_above_debug(record: logging.LogRecord) -> bool:
    return record.levelno > logging.DEBUG
