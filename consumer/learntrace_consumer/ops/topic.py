"""Creating the topic, and asking the cluster about it."""

import logging
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import (
    AuthorizationError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)

from learntrace.kafka.compat import offsets, open_client
from learntrace.kafka.options import options_for
from learntrace.types.errors import ConfigurationError
from learntrace.types.settings import Settings

logger = logging.getLogger("learntrace.consumer")

TIMEOUT_MS = 5000
MOST_REPLICAS = 3


def ensure_topic(settings: Settings) -> None:
    options = options_for(
        KafkaAdminClient,
        settings,
        bootstrap_timeout_ms=TIMEOUT_MS,
        request_timeout_ms=2 * TIMEOUT_MS,
    )
    with closing(open_client(KafkaAdminClient, options)) as admin:
        error = for_code(admin.describe_topics([settings.topic])[0]["error_code"])
        if error is UnknownTopicOrPartitionError:
            _create(admin, settings)
        elif error.errno:
            raise error(settings.topic)
        admin.wait_for_topics([settings.topic])
        _refuse_compaction(admin, settings.topic)


def end_offsets(consumer: Any, topic: str) -> dict[int, int]:
    partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
    ends = offsets(consumer.end_offsets, partitions, TIMEOUT_MS)
    return {partition.partition: offset for partition, offset in ends.items()}


def kept_offsets(consumer: Any, topic: str, numbers: Iterable[int]) -> dict[int, range]:
    """The offsets that Kafka still has, by partition."""
    partitions = [TopicPartition(topic, number) for number in numbers]
    firsts = offsets(consumer.beginning_offsets, partitions, TIMEOUT_MS)
    ends = offsets(consumer.end_offsets, partitions, TIMEOUT_MS)
    return {one.partition: range(firsts[one], ends[one]) for one in partitions}


def _create(admin: Any, settings: Settings) -> None:
    replicas = min(MOST_REPLICAS, len(admin.describe_cluster()["brokers"]))
    topic = {
        "num_partitions": settings.partitions,
        "replication_factor": replicas,
        "configs": {
            "cleanup.policy": "delete",
            "retention.ms": str(round(settings.retention_days * 86_400_000)),
            "min.insync.replicas": str(max(1, replicas - 1)),
        },
    }
    with suppress(TopicAlreadyExistsError):  # another worker was quicker
        admin.create_topics({settings.topic: topic})
        logger.info(
            "Created the topic %s: %d partitions, %d replicas, kept for %g days.",
            settings.topic,
            settings.partitions,
            replicas,
            settings.retention_days,
        )


def _refuse_compaction(admin: Any, topic: str) -> None:
    # A worker may lack the right to see the topic's configuration.
    with suppress(AuthorizationError):
        described = admin.describe_configs([ConfigResource("TOPIC", topic)], config_filter="all")
        policy = described["topic"][topic].get("cleanup.policy", {}).get("value", "")
        if "compact" in policy:
            raise ConfigurationError(
                f"The topic {topic} is compacted, which keeps only each student's last answer. "
                "Set its cleanup.policy to delete."
            )
