"""All that reaches into kafka-python, to make up for what 3.0 lacks or gets wrong.

tests/sdk/test_kafka_internals.py fails when any of it moves.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from compression import zstd
from contextlib import suppress
from copy import copy
from itertools import dropwhile
from types import SimpleNamespace
from typing import Any

from kafka import KafkaProducer, codec
from kafka.consumer.fetcher import Fetcher
from kafka.errors import (
    KafkaConnectionError,
    KafkaError,
    KafkaTimeoutError,
    SaslAuthenticationFailedError,
    UnknownTopicOrPartitionError,
)
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch

from learntrace.kafka.records import Message, unpack

# A broker that is going down may drop one login. One that drops this many is refusing them.
DROPPED_LOGINS = 3

# It looks for zstd only in the large `zstandard` package, and Python has its own.
codec.zstd = codec.zstd or SimpleNamespace(
    ZstdCompressor=lambda: zstd,
    ZstdDecompressor=lambda: SimpleNamespace(stream_reader=lambda file, **_: zstd.ZstdFile(file)),
)


def open_client(kind: Any, options: Mapping[str, Any]) -> Any:
    """The client never creates a topic. A failure names its cause, and leaves nothing open."""
    networks: list[Any] = []
    connections: set[Any] = set()

    def open_network(**config: Any) -> Any:
        network = kind.DEFAULT_CONFIG["kafka_client"](**config)
        # The constructors take this option, but do not pass it on.
        network.cluster.config["allow_auto_create_topics"] = False
        get_connection = network._manager.get_connection

        def get_and_note_connection(*arguments: Any, **named: Any) -> Any:
            connections.add(connection := get_connection(*arguments, **named))
            return connection

        network._manager.get_connection = get_and_note_connection
        networks.append(network)
        return network

    try:
        return kind(**{"kafka_client": open_network, **options})
    except BaseException as error:
        cause = _cause(connections, options) if isinstance(error, KafkaTimeoutError) else None
        for network in networks:
            network.close()
        if cause:
            raise cause from error
        raise
    finally:
        for network in networks:
            del network._manager.get_connection


def topic_id(client: Any, topic: str) -> str:
    """The id that a producer or consumer last saw. A topic that is created again gets a new one.

    Brokers older than 2.8 have no ids, and the name stands in.
    """
    cluster = client._metadata if isinstance(client, KafkaProducer) else client._cluster
    return str(cluster.topic_id(topic) or topic)


def partition_count(consumer: Any, topic: str) -> int:
    """As last seen. `partitions_for_topic` may wait for the broker."""
    return len(consumer._cluster.partitions_for_topic(topic) or ())


def offsets(ask: Callable[..., Any], partitions: Collection[Any], timeout_ms: float) -> Any:
    """`ask` is `beginning_offsets` or `end_offsets`. They raise KeyError for a partition that the
    broker leaves out of its reply, as it may when the topic has just been deleted."""
    try:
        return ask(partitions, timeout_ms)
    except KeyError as error:
        raise UnknownTopicOrPartitionError(str(error)) from error


def high_watermarks(consumer: Any, partitions: Collection[Any], timeout_ms: float) -> Any:
    """`end_offsets` stops short of an open transaction, and of all that waits behind it."""
    # A second fetcher asks, since the consumer's own may be fetching on another thread.
    fetcher = copy(consumer._fetcher)
    fetcher._isolation_level = type(fetcher._isolation_level).READ_UNCOMMITTED
    return offsets(fetcher.end_offsets, partitions, timeout_ms)


def unpack_whole_batches(consumer: Any) -> None:
    """Its polls then give `Message`s, in a quarter of the time, and survive a damaged batch."""
    consumer._fetcher.PartitionRecords = _PartitionRecords


class _Batch(DefaultRecordBatch):  # type: ignore[misc]
    """To kafka-python it is one record, whose value is all the messages."""

    def validate_crc(self) -> bool:
        return True  # it is checked below

    def __iter__(self) -> Iterator[Any]:
        content, stamp = self._buffer, self.max_timestamp
        try:
            if not super().validate_crc():
                raise ValueError("its checksum is wrong")
            self._maybe_uncompress()
            records = bytes(memoryview(self._buffer)[self._pos :])
            messages = unpack(records, self.records_count, self.base_offset, self.first_timestamp)
        except Exception as error:  # each codec has errors of its own
            reason = f"a batch of {self.records_count} messages cannot be unpacked: {error}"
            messages = [Message(self.last_offset, stamp, None, bytes(content), reason)]
        yield DefaultRecord(len(content), self.last_offset, stamp, 0, None, messages, [])


class _PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    def take(self, n: int) -> list[Message]:
        """It ends with a whole batch, so there may be more than `n`."""
        found: list[Message] = []
        while len(found) < n and self and (records := super().take(1)):
            (one,) = records
            is_batch = isinstance(one.value, list)  # formats from before Kafka 0.11 have none
            own = (
                one.value if is_batch else [Message(one.offset, one.timestamp, one.key, one.value)]
            )
            found += dropwhile(lambda message: message.offset < self.fetch_offset, own)
        return found

    def _unpack_records(self, partition: Any, records: Any, *_: Any) -> Any:
        batches = (_Batch(one._buffer) if one.magic == 2 else one for one in records)
        source = SimpleNamespace(next_batch=lambda: next(batches, None))
        return super()._unpack_records(partition, source, None, None)


def stop_blocking(producer: Any) -> None:
    """If the topic goes missing, each `send` would otherwise wait for it."""
    producer.config["max_block_ms"] = 0


def force_close(producer: Any) -> None:
    """With undelivered records, `close` raises before it has stopped its thread."""
    producer._sender.force_close()
    with suppress(KafkaError):
        producer.close(timeout=0.5)
    abandon(producer)


def abandon(producer: Any) -> None:
    """Keeps anything from trying to close it, such as the exit of a forked child."""
    producer._closed = True


def finish_joining(consumer: Any, timeout_ms: int) -> None:
    """When a poll times out in a rebalance that new partitions caused, the consumer forgets that
    it was joining. It stops its heartbeats, and is dropped from the group for good."""
    coordinator = consumer._coordinator
    if coordinator.rejoining:
        coordinator.request_rejoin()
        coordinator.ensure_active_group(timeout_ms)


def _cause(connections: Collection[Any], options: Mapping[str, Any]) -> Exception | None:
    """Why no connection came up. kafka-python gives every cause as a timeout."""
    failed = [one for one in tuple(connections) if one.init_future.failed()]
    errors: list[Exception] = [one.init_future.exception for one in failed]
    # A refusal is lost when it arrives together with the end of the connection. What is left to
    # see is a broker that told us its version, and then hung up.
    dropped = sum(
        bool(one.sasl_enabled and one.broker_version_data and not options.get("api_version"))
        and isinstance(one.init_future.exception, KafkaConnectionError)
        for one in failed
    )
    if dropped >= DROPPED_LOGINS:
        errors.insert(0, SaslAuthenticationFailedError("the broker hung up on each login"))
    refusals = [error for error in errors if isinstance(error, SaslAuthenticationFailedError)]
    return next(iter(refusals + [error for error in errors if isinstance(error, KafkaError)]), None)
