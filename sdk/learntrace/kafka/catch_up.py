"""Fetches events back from Kafka when a read needs some that the client no longer holds."""

import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from kafka import TopicPartition
from kafka.errors import KafkaError, KafkaTimeoutError

from learntrace.engine.tracer import Tracer
from learntrace.kafka import compat
from learntrace.kafka.options import open_consumer
from learntrace.kafka.pending import Pending, Student
from learntrace.kafka.publisher import Publisher, Sent
from learntrace.store import positions
from learntrace.store.transaction import Mode
from learntrace.types.errors import InvalidInputError, UnavailableError
from learntrace.types.events import decode, message_key, student_key
from learntrace.types.settings import Settings


def catch_up(
    tracer: Tracer,
    settings: Settings,
    publisher: Publisher,
    pending: Pending,
    students: Collection[Student],
) -> list[Sent]:
    """These students' events among those that were dropped, and that no worker has applied."""
    deadline = time.monotonic() + settings.database_timeout_s
    keys = {message_key(*student) for student in students}
    wanted = {number for key in keys for number in publisher.partitions_of(key)}
    found: list[Sent] = []
    for (id_, number), dropped in pending.dropped().items():
        if number not in wanted:
            continue
        with tracer.transaction(Mode.READ) as transaction:
            position = positions.read(transaction, id_).get(number)
        consumed = position.next_offset if position else 0
        pending.forget_dropped((id_, number), consumed)
        if not (missing := range(max(dropped.start, consumed), dropped.stop)):
            continue
        source, timeout_ms = TopicPartition(settings.topic, number), 1000 * settings.kafka_timeout_s
        try:
            with open_consumer(
                settings, timeout_ms, auto_offset_reset="earliest", fetch_max_wait_ms=50
            ) as consumer:
                consumer.assign([source])
                compat.offsets(consumer.beginning_offsets, [source], timeout_ms)
                if compat.topic_id(consumer, settings.topic) == id_:
                    found += _read(consumer, id_, source, missing, keys, deadline)
                else:  # the topic was deleted, and the events with it
                    pending.forget_dropped((id_, number), dropped.stop)
        except KafkaError as error:
            raise UnavailableError(
                "The consumer is far behind this client, and its events could not be fetched back "
                f"from Kafka ({error!r}). Check `learntrace consume`, and try again."
            ) from error
    return found


def _read(
    consumer: Any, id_: str, source: Any, offsets: range, keys: set[bytes], deadline: float
) -> list[Sent]:
    consumer.seek(source, offsets.start)
    found, reached = [], offsets.start
    while reached < offsets.stop:
        if time.monotonic() > deadline:
            raise KafkaTimeoutError("it took too long")
        for message in consumer.poll(100, min(offsets.stop - reached, 10_000)).get(source, ()):
            if student_key(message.key or b"") in keys:
                with suppress(InvalidInputError):  # the consumer will put it in the rejects
                    found.append(Sent(decode(message.value), id_, source.partition, message.offset))
            reached = message.offset + 1
    return found
