"""Messages that Kafka no longer has. The worker must go on, but never in silence."""

import logging
from collections.abc import Collection, Mapping

from learntrace.engine.tracer import Tracer
from learntrace.engine.write import WRITE_PAUSE_S
from learntrace.store import positions
from learntrace.store.transaction import Mode, Transaction
from learntrace_consumer.ops import metrics

logger = logging.getLogger("learntrace.consumer")


def register_topic(tracer: Tracer, topic: str, topic_id: str, partitions: Collection[int]) -> None:
    """Gives a topic its first positions, and reports it if it has taken another's place."""

    def register(transaction: Transaction) -> bool:
        known = {position.topic_id for position in positions.read_by_name(transaction, topic)}
        if topic_id not in known:
            transaction.expect_no_pause(WRITE_PAUSE_S)
            positions.lock(transaction, topic_id, topic, list(partitions))
        return bool(known) and topic_id not in known

    if tracer.write(register):
        metrics.TOPICS_REPLACED.inc()
        logger.critical(
            "POSSIBLY LOST EVENTS: the topic %s was deleted and created again. Whatever was unread "
            "in the old one is gone. Import the answers of that time again from the LMS.",
            topic,
        )


def next_offsets(tracer: Tracer, topic_id: str) -> dict[int, int]:
    with tracer.transaction(Mode.READ) as transaction:
        stored = positions.read(transaction, topic_id)
    return {partition: position.next_offset for partition, position in stored.items()}


def restart_partitions(
    tracer: Tracer, topic: str, topic_id: str, moves: Mapping[int, tuple[int, int]]
) -> None:
    """Moves each partition from a position that Kafka does not have to the first that it has."""

    def move(transaction: Transaction) -> list[int]:
        transaction.expect_no_pause(WRITE_PAUSE_S)
        moved = []
        for partition, at in positions.lock(transaction, topic_id, topic, list(moves)).items():
            stored, first = moves[partition]
            if at.next_offset == stored:  # else another worker has seen to it
                expired = at.expired + max(0, first - stored)
                moved.append(at._replace(next_offset=first, expired=expired))
        positions.save(transaction, moved)
        return [position.partition_id for position in moved]

    for partition in tracer.write(move):
        stored, first = moves[partition]
        if stored < first:
            metrics.EXPIRED.inc(first - stored)
            logger.critical(
                "LOST EVENTS: Kafka deleted %d messages of partition %d (offsets %d to %d) that "
                "this database has not applied. Import those answers again from the LMS.",
                *(first - stored, partition, stored, first - 1),
            )
        else:
            logger.critical(
                "POSSIBLY LOST EVENTS: partition %d has been cut back to before our position %d. "
                "Reading it again from the start.",
                *(partition, stored),
            )
