"""A worker's membership of the consumer group, for as long as one topic lives."""

import threading
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition
from kafka.errors import (
    IllegalStateError,
    KafkaError,
    LogTruncationError,
    UnknownTopicOrPartitionError,
)

from learntrace.engine.tracer import Tracer
from learntrace.kafka.compat import finish_joining, partition_count, topic_id
from learntrace.kafka.options import open_consumer
from learntrace.types.settings import Settings
from learntrace_consumer.ops import losses, metrics, topic
from learntrace_consumer.worker.batch import Batch, RewoundError, Span
from learntrace_consumer.worker.refolder import Share
from learntrace_consumer.worker.writers import Writers

POLL_MS = 200
FILLING_POLL_MS = 10  # a batch is waiting for its writer
JOIN_MS = 2000


class Member(ConsumerRebalanceListener):  # type: ignore[misc]
    """It reads from the positions in the database, never from the group's own offsets."""

    def __init__(self, tracer: Tracer, settings: Settings) -> None:
        self._tracer = tracer
        self._settings = settings
        self._topic = settings.topic
        self._next: dict[int, int] = {}  # by partition: where the next batch starts
        self._cut_back: set[int] = set()  # partitions whose end the cluster has lost
        self.must_seek = threading.Event()  # set until `seek` has run
        topic.ensure_topic(settings)
        self._consumer = open_consumer(
            settings,
            topic.TIMEOUT_MS,
            group_id=settings.group,
            session_timeout_ms=10_000,
            heartbeat_interval_ms=1000,
            metadata_max_age_ms=5000,  # notices new partitions and a new topic
            fetch_max_wait_ms=POLL_MS // 4,
            retry_backoff_ms=20,  # a poll also sleeps this long if it just misses a fetch
            fetch_max_bytes=16 << 20,
        )
        try:
            self._consumer.subscribe([self._topic], listener=self)
            partitions = topic.end_offsets(self._consumer, self._topic)
            if not partitions:
                raise UnknownTopicOrPartitionError(self._topic)
            self._topic_id = topic_id(self._consumer, self._topic)
            losses.register_topic(tracer, self._topic, self._topic_id, partitions)
        except BaseException:
            self.close()
            raise

    def on_partitions_revoked(self, revoked: Any) -> None:
        self.must_seek.set()

    def on_partitions_assigned(self, assigned: Any) -> None:
        # This is the IO thread, where a wait for the database would stop the heartbeats.
        for partition in assigned:
            self._consumer.seek(partition, 0)
        self._consumer.pause(*assigned)
        self.must_seek.set()

    @property
    def partitions(self) -> list[int]:
        return sorted(self._next)

    def share(self) -> Share | None:
        known = partition_count(self._consumer, self._topic)
        return Share(tuple(self.partitions), known) if self._next and known else None

    def topic_was_replaced(self) -> bool:
        return topic_id(self._consumer, self._topic) != self._topic_id

    def poll(self, writers: Writers) -> int:
        """Adds the next messages to the writers' batches, and says how many there were."""
        wait_ms = FILLING_POLL_MS if writers.are_filling else POLL_MS
        try:
            polled = self._consumer.poll(wait_ms, -(-self._settings.batch_size // 2))
        except LogTruncationError as error:
            self._cut_back.update(partition for _, partition in error.divergent_offsets)
            raise
        finish_joining(self._consumer, JOIN_MS)
        if self.must_seek.is_set():
            return 0
        for (_, partition), messages in polled.items():
            batch = writers.batch_for(self._topic, self._topic_id, partition)
            batch.add(partition, self._next[partition], messages)
            self._next[partition] = batch.spans[partition].stop
        return sum(map(len, polled.values()))

    def pause(self) -> None:
        self.must_seek.set()
        with suppress(KeyError):  # a rebalance has just taken them
            self._consumer.pause(*self._consumer.assignment())

    def seek(self) -> None:
        """Goes to the stored positions. No batch may be in flight."""
        self.must_seek.clear()
        self._next = {}
        assigned = sorted(self._consumer.assignment())
        if not assigned:
            return
        self._next = self._starts([partition for _, partition in assigned])
        try:
            for partition in assigned:
                self._consumer.seek(partition, self._next[partition.partition])
            self._consumer.resume(*assigned)
        except KeyError, ValueError:  # a rebalance has just taken them
            self.pause()

    def checkpoint(self, *, committed: bool) -> None:
        """Tells the group and the metrics. `committed` says that no batch is on its way."""
        stored = self._stored()
        own = {partition: stored.get(partition, 0) for partition in self._next}
        # While batches flow, they notice a restore themselves.
        if committed and any(own[partition] < offset for partition, offset in self._next.items()):
            raise RewoundError
        lag = 0
        with suppress(IllegalStateError, KeyError):  # a rebalance has just taken them
            for number, offset in self._next.items():
                partition = TopicPartition(self._topic, number)
                lag += max(0, (self._consumer.highwater(partition) or 0) - own[number])
                # Transaction markers take up offsets, but are never delivered.
                reached = self._consumer.position(partition, 0) or 0
                if committed and reached > offset and not self.must_seek.is_set():
                    spans = {number: Span(offset, reached)}
                    Batch(self._topic, self._topic_id, spans).commit(self._tracer)
                    self._next[number] = reached
        metrics.LAG.set(lag)
        metrics.PARTITIONS.set(len(own))
        metrics.CHECKPOINT.set_to_current_time()
        if own:
            self._consumer.commit_async(self._group_offsets(own))

    def topic_is_drained(self) -> bool:
        """Whether the whole group has applied all that there is, in every partition."""
        ends, stored = topic.end_offsets(self._consumer, self._topic), self._stored()
        return all(stored.get(partition, 0) >= end for partition, end in ends.items())

    def close(self) -> None:
        with suppress(KafkaError):
            if self._next and not self.must_seek.is_set():
                self._consumer.commit(self._group_offsets(self._next), 1000)
        with suppress(KafkaError):
            self._consumer.close(autocommit=False, timeout_ms=2000)

    def _stored(self) -> dict[int, int]:
        return losses.next_offsets(self._tracer, self._topic_id)

    def _starts(self, partitions: list[int]) -> dict[int, int]:
        """The stored positions, moved into the range that Kafka has if they are outside it."""
        stored = self._stored()
        # Asked after the positions were read, so a position beyond its end is truly so.
        kept = topic.kept_offsets(self._consumer, self._topic, partitions)
        moves = {
            partition: (at, offsets.start)
            for partition, offsets in kept.items()
            if not offsets.start <= (at := stored.get(partition, 0)) <= offsets.stop
            or partition in self._cut_back
        }
        if moves:
            losses.restart_partitions(self._tracer, self._topic, self._topic_id, moves)
            self._cut_back.clear()
            stored = self._stored()
        return {partition: stored.get(partition, 0) for partition in partitions}

    def _group_offsets(self, offsets: dict[int, int]) -> dict[Any, Any]:
        return {
            TopicPartition(self._topic, partition): OffsetAndMetadata(offset, "", -1)
            for partition, offset in offsets.items()
        }
