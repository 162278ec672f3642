"""A worker's membership of the consumer group, for as long as one topic lives."""

import logging
import threading
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition
from kafka.errors import IllegalStateError, KafkaError

from learntrace.settings import Settings
from learntrace.store import positions
from learntrace.store.transaction import Mode, Transaction
from learntrace.tracer import Tracer
from learntrace.transport.options import topic_id
from learntrace_consumer import metrics, topic
from learntrace_consumer.batch import Batch, RewoundError, Span

logger = logging.getLogger("learntrace.consumer")

POLL_MS = 200


class Member(ConsumerRebalanceListener):  # type: ignore[misc]
    """It reads from the positions in the database, never from the group's own offsets."""

    def __init__(self, tracer: Tracer, settings: Settings) -> None:
        self._tracer = tracer
        self._settings = settings
        self._topic = settings.topic
        self._next: dict[int, int] = {}  # by partition: where the next batch starts
        self.misplaced = threading.Event()  # set until `seek` has run
        topic.ensure_topic(settings)
        self._consumer = topic.open_consumer(
            settings,
            group_id=settings.group,
            session_timeout_ms=10_000,
            heartbeat_interval_ms=1000,
            metadata_max_age_ms=5000,  # notices new partitions and a new topic
            fetch_max_wait_ms=POLL_MS,
            fetch_max_bytes=16 << 20,
        )
        try:
            self._consumer.subscribe([self._topic], listener=self)
            topic.end_offsets(self._consumer, self._topic)
            self._topic_id = topic_id(self._consumer, self._topic)
        except BaseException:
            self.close()
            raise

    def on_partitions_revoked(self, revoked: Any) -> None:
        self.misplaced.set()

    def on_partitions_assigned(self, assigned: Any) -> None:
        # This is the IO thread, where a wait for the database would stop the heartbeats.
        for partition in assigned:
            self._consumer.seek(partition, 0)
        self._consumer.pause(*assigned)
        self.misplaced.set()

    @property
    def partitions(self) -> list[int]:
        return sorted(self._next)

    def topic_was_replaced(self) -> bool:
        return topic_id(self._consumer, self._topic) != self._topic_id

    def poll(self, lanes: int) -> list[Batch]:
        """The next messages. A partition always falls in the same one of the batches."""
        polled = self._consumer.poll(POLL_MS, self._settings.batch_size)
        batches = [Batch(self._topic, self._topic_id) for _ in range(lanes)]
        if not self.misplaced.is_set():
            for (_, partition), messages in polled.items():
                batch = batches[partition % lanes]
                batch.add(partition, self._next[partition], messages)
                self._next[partition] = batch.spans[partition].stop
        return batches

    def pause(self) -> None:
        self.misplaced.set()
        with suppress(KeyError):  # a rebalance has just taken them
            self._consumer.pause(*self._consumer.assignment())

    def seek(self) -> None:
        """Goes to the stored positions. No batch may be in flight."""
        self.misplaced.clear()
        self._next = {}
        assigned = sorted(self._consumer.assignment())
        if not assigned:
            return
        firsts = self._consumer.beginning_offsets(assigned, topic.TIMEOUT_MS)
        self._next = self._tracer.write(lambda transaction: self._starts(transaction, firsts))
        try:
            for partition in assigned:
                self._consumer.seek(partition, self._next[partition.partition])
            self._consumer.resume(*assigned)
        except (KeyError, ValueError):  # a rebalance has just taken them
            self.pause()

    def checkpoint(self) -> None:
        """Notices a restore, and tells the group and the metrics. No batch may be in flight."""
        stored = self._stored()
        if any(stored.get(partition, 0) < offset for partition, offset in self._next.items()):
            raise RewoundError
        lag = 0
        with suppress(IllegalStateError, KeyError):  # a rebalance has just taken them
            for number, offset in self._next.items():
                partition = TopicPartition(self._topic, number)
                lag += max(0, (self._consumer.highwater(partition) or 0) - offset)
                # Transaction markers take up offsets, but are never delivered.
                reached = self._consumer.position(partition, 0) or 0
                if reached > offset and not self.misplaced.is_set():
                    spans = {number: Span(offset, reached)}
                    Batch(self._topic, self._topic_id, spans).commit(self._tracer)
                    self._next[number] = reached
        metrics.LAG.set(lag)
        metrics.PARTITIONS.set(len(self._next))
        if self._next:
            self._consumer.commit_async(self._group_offsets())

    def topic_is_drained(self) -> bool:
        """Whether the whole group has applied all that there is, in every partition."""
        ends, stored = topic.end_offsets(self._consumer, self._topic), self._stored()
        return all(stored.get(partition, 0) >= end for partition, end in ends.items())

    def close(self) -> None:
        with suppress(KafkaError):
            if self._next and not self.misplaced.is_set():
                self._consumer.commit(self._group_offsets(), 1000)
        with suppress(KafkaError):
            self._consumer.close(autocommit=False, timeout_ms=2000)

    def _stored(self) -> dict[int, int]:
        with self._tracer.transaction(Mode.READ) as transaction:
            stored = positions.read(transaction, self._topic_id)
        return {partition: position.next_offset for partition, position in stored.items()}

    def _group_offsets(self) -> dict[Any, Any]:
        return {
            TopicPartition(self._topic, partition): OffsetAndMetadata(offset, "", -1)
            for partition, offset in self._next.items()
        }

    def _starts(self, transaction: Transaction, firsts: dict[Any, int]) -> dict[int, int]:
        """The stored positions, moved into the range that Kafka has if they are outside it."""
        first_of = {partition.partition: first for partition, first in firsts.items()}
        stored = positions.read(transaction, self._topic_id)
        # Asked after the positions were read, so a position beyond its end is truly so.
        ends = self._consumer.end_offsets(list(firsts), topic.TIMEOUT_MS)
        starts = {}
        for (_, partition), end in ends.items():
            first = first_of[partition]
            position = stored.get(partition) or positions.Position(
                self._topic_id, partition, self._topic
            )
            starts[partition] = position.next_offset
            if first <= position.next_offset <= end:
                continue
            expired = max(0, first - position.next_offset)
            moved = position._replace(next_offset=first, expired=position.expired + expired)
            positions.save(transaction, [moved])
            starts[partition] = first
            metrics.EXPIRED.inc(expired)
            if expired:
                logger.critical(
                    "LOST EVENTS: Kafka deleted %d messages of partition %d (offsets %d to %d) that "
                    "this database has not applied. Import those answers again from the LMS.",
                    *(expired, partition, position.next_offset, first - 1),
                )
            else:
                logger.error(
                    "Partition %d ends at %d, before our position %d: the cluster has lost "
                    "messages. Reading it again from the start.",
                    *(partition, end, position.next_offset),
                )
        return starts
