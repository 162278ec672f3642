"""Fetches events back from Kafka when a read needs some that the client no longer holds."""

import time
from collections.abc import Collection, Iterator
from contextlib import suppress

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from learntrace.engine.tracer import Tracer
from learntrace.kafka.compat import open_client
from learntrace.kafka.options import options_for, topic_id
from learntrace.kafka.pending import Partition, Unapplied
from learntrace.store import positions
from learntrace.store.transaction import Mode
from learntrace.types.errors import InvalidInputError, UnavailableError
from learntrace.types.events import Event, decode
from learntrace.types.settings import Settings


def catch_up(
    tracer: Tracer, settings: Settings, unapplied: Unapplied, partitions: Collection[int]
) -> None:
    """Returns once all the events dropped from these partitions are in the database."""
    deadline = time.monotonic() + settings.database_timeout_s
    for partition, dropped in unapplied.dropped().items():
        if partition[1] not in partitions:
            continue
        with tracer.transaction(Mode.READ) as transaction:
            consumed = positions.read(transaction, partition[0]).get(partition[1])
        missing = range(max(dropped.start, consumed.next_offset if consumed else 0), dropped.stop)
        reached, cause = missing.start, "it took too long"
        try:
            if missing:
                for offset in _apply_range(tracer, settings, partition, missing, deadline):
                    reached = offset
        except KafkaError as error:
            cause = repr(error)
        finally:
            unapplied.forget_dropped(partition, range(dropped.start, reached))
        if reached < dropped.stop:
            raise UnavailableError(
                "The consumer is far behind this client, and its events could not be fetched back "
                f"from Kafka ({cause}). Check `learntrace consume`, and try again."
            )


def _apply_range(
    tracer: Tracer, settings: Settings, partition: Partition, offsets: range, deadline: float
) -> Iterator[int]:
    """Yields how far it has got."""
    options = options_for(
        KafkaConsumer,
        settings,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        bootstrap_timeout_ms=1000 * settings.kafka_timeout_s,
        fetch_max_wait_ms=50,
    )
    source = TopicPartition(settings.topic, partition[1])
    with open_client(KafkaConsumer, options) as consumer:
        consumer.assign([source])
        consumer.beginning_offsets([source], 1000 * settings.kafka_timeout_s)
        if topic_id(consumer, settings.topic) != partition[0]:
            yield offsets.stop  # the topic was deleted, and the events with it
            return
        consumer.seek(source, offsets.start)
        reached = offsets.start
        while reached < offsets.stop and time.monotonic() < deadline:
            events: list[Event] = []
            most = min(settings.batch_size, offsets.stop - reached)
            for message in consumer.poll(100, most).get(source, ()):
                with suppress(InvalidInputError):  # the consumer will put it in the rejects
                    events.append(decode(message.value))
                reached = message.offset + 1
            tracer.apply(events)
            yield reached
