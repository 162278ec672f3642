"""kafka-python's options: ours, then the user's."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError

from learntrace.errors import ConfigurationError
from learntrace.settings import Settings

# The guarantees rest on these.
_RESERVED = {
    "acks",
    "allow_auto_create_topics",
    "auto_offset_reset",
    "bootstrap_servers",
    "enable_auto_commit",
    "group_id",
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
    return {name: value for name, value in options.items() if name in client.DEFAULT_CONFIG}


def open_client(kind: Any, options: Mapping[str, Any]) -> Any:
    """Calls one of kafka-python's constructors, and makes up for how they fail.

    They leave their thread and sockets behind, and give a wrong password as a timeout.
    """
    networks: list[Any] = []
    causes: list[Exception] = []

    def open_network(**config: Any) -> Any:
        network = kind.DEFAULT_CONFIG["kafka_client"](**config)
        # kafka-python 3.0 takes this option, but does not pass it on.
        network.cluster.config["allow_auto_create_topics"] = False
        get_connection = network._manager.get_connection

        def get_watched_connection(*arguments: Any, **named: Any) -> Any:
            connection = get_connection(*arguments, **named)
            connection.init_future.add_errback(causes.append)
            return connection

        network._manager.get_connection = get_watched_connection
        networks.append(network)
        return network

    try:
        return kind(**{"kafka_client": open_network, **options})
    except BaseException as error:
        telling = [cause for cause in causes if isinstance(cause, KafkaError)]
        for network in networks:
            network.close()
        if telling and isinstance(error, KafkaTimeoutError):
            raise telling[0] from None
        raise
    finally:
        for network in networks:
            del network._manager.get_connection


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


def topic_id(client: Any, topic: str) -> str:
    """The id that a producer or consumer last saw. A topic that is created again gets a new one.

    Brokers older than 2.8 have no ids, and the name stands in.
    """
    cluster = client._metadata if isinstance(client, KafkaProducer) else client._cluster
    return str(cluster.topic_id(topic) or topic)
