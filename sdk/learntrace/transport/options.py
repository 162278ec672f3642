"""kafka-python's options: ours, then the user's."""

from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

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
    options = {
        "bootstrap_servers": [server.strip() for server in settings.kafka.split(",")],
        "client_id": "learntrace",
        "allow_auto_create_topics": False,
        "metrics_enabled": False,
        "reconnect_backoff_max_ms": 1000,
        **ours,
        **given,
        **{name: _Secret(given[name]) for name in _SECRETS if isinstance(given.get(name), str)},
    }
    return {name: value for name, value in options.items() if name in client.DEFAULT_CONFIG}


def topic_id(client: Any, topic: str) -> str:
    """The id that a producer or consumer last saw. A topic that is created again gets a new one.

    Brokers older than 2.8 have no ids, and the name stands in.
    """
    cluster = client._metadata if isinstance(client, KafkaProducer) else client._cluster
    return str(cluster.topic_id(topic) or topic)
