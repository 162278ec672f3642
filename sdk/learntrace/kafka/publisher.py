"""Sends events to Kafka within a short time, or says at once that it cannot."""

import logging
import os
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import msgspec
from kafka import KafkaProducer
from kafka.errors import KafkaError
from kafka.partitioner import Partitioner, murmur2

from learntrace.kafka import compat
from learntrace.kafka.options import is_compacted, is_refusal, open_admin, options_for
from learntrace.process.forks import ForkAware
from learntrace.types.events import Event, encode, message_key, student_key
from learntrace.types.settings import Settings

logger = logging.getLogger("learntrace")

FIRST_RETRY_S, LAST_RETRY_S = 0.5, 8.0
MOST_KEY_HASHES = 100_000
CHECK_TOPIC_S = 300


class Sent(msgspec.Struct, gc=False):
    """Where Kafka has an event. A client holds thousands, which the collector need not visit."""

    event: Event
    topic_id: str
    partition: int
    offset: int


# By Python's own hash of the key, so that no erased student's id lingers here.
_key_hashes: dict[int, int] = {}


def key_hash(key: bytes) -> int:
    """Java's choice of partition is this, modulo their number. It is slow in Python."""
    hashed = _key_hashes.get(hash(key))
    if hashed is None:
        if len(_key_hashes) >= MOST_KEY_HASHES:
            _key_hashes.clear()
        hashed = _key_hashes[hash(key)] = murmur2(key) & 0x7FFFFFFF
    return int(hashed)


class JavaPartitioner(Partitioner):  # type: ignore[misc]
    def __init__(self) -> None:
        self.counts_seen: set[int] = set()

    def partition(self, topic: str, _: Any, key: bytes, __: Any, ___: Any, cluster: Any) -> int:
        count = len(cluster.partitions_for_topic(topic))
        self.counts_seen.add(count)
        return key_hash(student_key(key)) % count


class Publisher(ForkAware):
    """Connects in the background, on first use and again after any failure."""

    _producer: Any

    def __init__(self, settings: Settings) -> None:
        self._settings, self._topic = settings, settings.topic
        self._may_be_compacted = True
        self._timeout_s = settings.kafka_timeout_s
        self._partitioner = JavaPartitioner()
        self._options = options_for(
            KafkaProducer,
            settings,
            acks="all",
            partitioner=self._partitioner,
            batch_size=1 << 17,
            max_block_ms=1000 * self._timeout_s,
            bootstrap_timeout_ms=5000,
            metadata_max_age_ms=60_000,
        )
        self._closed = threading.Event()
        self._reset()
        super().__init__()

    def publish(self, events: Sequence[Event]) -> list[Sent] | None:
        """Where Kafka has each event, or None if it did not acknowledge them all in time."""
        started = time.monotonic()
        producer = self._producer or self._wait_for_first_connection()
        if producer is None:
            return None
        time_left_s = self._timeout_s - (time.monotonic() - started)
        try:
            keys = [message_key(event.tenant, event.student_id) for event in events]
            if self._may_be_compacted:  # which keeps only the last message with each key
                keys = [b"%b\0%b" % (key, os.urandom(12).hex().encode()) for key in keys]
            futures = [
                producer.send(self._topic, encode(event), key)
                for event, key in zip(events, keys, strict=True)
            ]
            deadline = time.monotonic() + time_left_s
            acknowledged = [
                future.value
                if future.succeeded()
                else future.get(max(0, deadline - time.monotonic()))
                for future in futures
            ]
        except Exception as error:  # with no metadata, `send` raises more than KafkaError
            self._give_up_on(producer, error)
            return None
        self._retry_s = FIRST_RETRY_S
        id_ = compat.topic_id(producer, self._topic)
        return [
            Sent(event, id_, record.partition, record.offset)
            for event, record in zip(events, acknowledged, strict=True)
        ]

    def partitions_of(self, key: bytes) -> set[int]:
        """Every partition that the events with this key may have gone to."""
        return {key_hash(key) % count for count in tuple(self._partitioner.counts_seen)}

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            producer, self._producer = self._producer, None
        _close(producer)

    def after_fork_in_child(self) -> None:
        if self._producer:
            compat.abandon(self._producer)  # its thread is gone, and its sockets are the parent's
        self._reset()

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._producer = None
        self._first_try_ends: float | None = None
        self._first_try_over = threading.Event()
        self._retry_s = FIRST_RETRY_S

    def _wait_for_first_connection(self) -> Any:
        with self._lock:
            if self._first_try_ends is None:
                self._first_try_ends = time.monotonic() + self._timeout_s
                self._connect_in_background(None)
        self._first_try_over.wait(max(0, self._first_try_ends - time.monotonic()))
        return self._producer

    def _give_up_on(self, producer: Any, error: Exception) -> None:
        with self._lock:
            if self._producer is producer:
                self._producer = None
                _report_outage(error)
                self._connect_in_background(producer)

    def _connect_in_background(self, failed: Any) -> None:
        threading.Thread(
            target=self._connect, args=[failed], name="learntrace-connect", daemon=True
        ).start()

    def _connect(self, failed: Any) -> None:
        after_outage = failed is not None
        while not self._closed.is_set():
            if after_outage:
                # Its buffer has no bound, and what is in it has been applied in SQL by now.
                _close(failed)
                self._closed.wait(self._retry_s)
                self._retry_s = min(2 * self._retry_s, LAST_RETRY_S)
            producer = None
            try:
                producer = compat.open_client(KafkaProducer, self._options)
                producer.partitions_for(self._topic)
                compat.stop_blocking(producer)
                self._check_compaction()
            except Exception as error:  # a missing certificate file is not a KafkaError
                if not after_outage:
                    _report_outage(error)
                failed, after_outage = producer, True
                self._first_try_over.set()
                continue
            with self._lock:
                if self._closed.is_set():
                    return _close(producer)
                self._producer = producer
            self._first_try_over.set()
            if after_outage:
                logger.warning("Kafka is back, and takes events again.")
            while not self._closed.wait(CHECK_TOPIC_S) and self._producer is producer:
                self._check_compaction()
            return None
        return _close(failed)

    def _check_compaction(self) -> None:
        try:
            with closing(open_admin(self._settings)) as admin:
                self._may_be_compacted = is_compacted(admin, self._topic) is not False
        except KafkaError, OSError:
            self._may_be_compacted = True


def _report_outage(error: Exception) -> None:
    if is_refusal(error):
        logger.error(
            "Kafka refuses this client (%r), and waiting will not help. Events go straight to the "
            "database. Check kafka_options and the topic's ACLs.",
            error,
        )
        return
    logger.warning(
        "Kafka did not take events (%r). They go straight to the database until it does. Check the "
        "broker, and that `learntrace consume` has created the topic.",
        error,
    )


def _close(producer: Any) -> None:
    if producer is not None:
        compat.force_close(producer)
