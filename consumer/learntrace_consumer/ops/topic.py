"""Creating the topic, and asking the cluster about it."""

import logging
import time
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from typing import Any

from kafka import TopicPartition
from kafka.errors import (
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)

from learntrace.kafka.compat import high_watermarks, offsets
from learntrace.kafka.options import is_compacted, open_admin
from learntrace.types.errors import ConfigurationError
from learntrace.types.settings import Settings

logger = logging.getLogger("learntrace.consumer")

TIMEOUT_MS = 5000
MOST_REPLICAS = 3
OPEN_TRANSACTION_S = 2
COMPACTED = (
    "The topic {} is compacted, which keeps only each student's last message. "
    "Set its cleanup.policy to delete."
)


def ensure_topic(settings: Settings, name: str | None = None) -> None:
    name = name or settings.topic
    with closing(open_admin(settings)) as admin:
        error = for_code(admin.describe_topics([name])[0]["error_code"])
        if error is UnknownTopicOrPartitionError:
            _create(admin, settings, name)
        elif error.errno:
            raise error(name)
        admin.wait_for_topics([name])
        _refuse_compaction(admin, name)


def end_offsets(consumer: Any, topic: str) -> dict[int, int]:
    partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
    ends = high_watermarks(consumer, partitions, TIMEOUT_MS)
    return {partition.partition: offset for partition, offset in ends.items()}


def kept_offsets(consumer: Any, topic: str, numbers: Iterable[int]) -> dict[int, range]:
    """The offsets that Kafka still has, by partition."""
    partitions = [TopicPartition(topic, number) for number in numbers]
    firsts = offsets(consumer.beginning_offsets, partitions, TIMEOUT_MS)
    ends = high_watermarks(consumer, partitions, TIMEOUT_MS)
    return {one.partition: range(firsts[one], ends[one]) for one in partitions}


def held_back(consumer: Any, topic: str, kept: Mapping[int, range]) -> dict[int, int]:
    """By partition, where a transaction begins that has stayed open for a few seconds."""
    partitions = [TopicPartition(topic, number) for number in kept]

    def open_at() -> set[tuple[int, int]]:
        stable = offsets(consumer.end_offsets, partitions, TIMEOUT_MS).items()
        return {(number, at) for (_, number), at in stable if at < kept[number].stop}

    if found := open_at():
        time.sleep(OPEN_TRANSACTION_S)
    return dict(found and found & open_at())


def _create(admin: Any, settings: Settings, name: str) -> None:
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
        admin.create_topics({name: topic})
        logger.info(
            "Created the topic %s: %d partitions, %d replicas, kept for %g days.",
            name,
            settings.partitions,
            replicas,
            settings.retention_days,
        )


def _refuse_compaction(admin: Any, topic: str) -> None:
    compacted = is_compacted(admin, topic)
    if compacted:
        raise ConfigurationError(COMPACTED.format(topic))
    if compacted is None:
        logger.warning(
            "Without DescribeConfigs on %s, compaction cannot be ruled out. learntrace's clients "
            "are safe from it; other producers are not.",
            topic,
        )
