"""What `learntrace.kafka.compat` takes for granted in kafka-python. A failure means: look again."""

import re
from contextlib import closing
from pathlib import Path

import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition, codec
from kafka.errors import KafkaError

import learntrace
from learntrace.kafka import compat
from learntrace.kafka.options import open_consumer, options_for


def test_a_partition_left_out_of_a_reply_is_an_error_of_kafkas(on_kafka):
    async def nothing(*_):
        return {}

    partitions = [TopicPartition(on_kafka.topic, 0)]
    with closing(open_consumer(on_kafka, 5000)) as consumer:
        assert compat.offsets(consumer.end_offsets, partitions, 5000) == {partitions[0]: 0}
        # A broker does this only for a moment, while a topic is replaced.
        consumer._fetcher._fetch_offsets_by_times_async = nothing
        for ask in (consumer.beginning_offsets, consumer.end_offsets):
            with pytest.raises(KafkaError):
                compat.offsets(ask, partitions, 5000)


def test_a_producer(on_kafka):
    producer = compat.open_client(KafkaProducer, options_for(KafkaProducer, on_kafka))
    producer.partitions_for(on_kafka.topic)
    assert compat.topic_id(producer, on_kafka.topic) not in (on_kafka.topic, "None")
    assert producer._metadata.config["allow_auto_create_topics"] is False
    assert producer._closed is False and "max_block_ms" in producer.config
    compat.stop_blocking(producer)
    with pytest.raises(KafkaError):
        producer.send("no-such-topic", b"").get(0.1)
    compat.force_close(producer)
    with pytest.raises(KafkaError, match="closed"):
        producer.send(on_kafka.topic, b"")


def test_a_consumer(on_kafka):
    with closing(open_consumer(on_kafka, 20_000, group_id=on_kafka.group)) as consumer:
        consumer.subscribe([on_kafka.topic])
        consumer.partitions_for_topic(on_kafka.topic)
        assert compat.topic_id(consumer, on_kafka.topic) not in (on_kafka.topic, "None")
        assert consumer._coordinator.rejoining is False
        consumer._coordinator.rejoining = True
        compat.finish_joining(consumer, 30_000)
        assert len(consumer.assignment()) == on_kafka.partitions


def test_a_connection_tells_how_its_login_went(on_kafka, monkeypatch):
    seen = []
    monkeypatch.setattr(compat, "_cause", lambda connections, _: seen.extend(connections))
    options = options_for(KafkaConsumer, on_kafka, bootstrap_timeout_ms=500)
    with pytest.raises(KafkaError):  # the broker does not speak TLS
        compat.open_client(KafkaConsumer, options | {"security_protocol": "SSL"})
    assert seen
    for name in ("init_future", "sasl_enabled", "broker_version_data"):
        assert hasattr(seen[0], name)


def test_zstd_needs_no_further_package():
    text = b"an answer " * 1000
    assert codec.zstd_decode(codec.zstd_encode(text) * 2) == text * 2


def test_nothing_else_reaches_in():
    root = Path(learntrace.__file__).parents[2]
    reaching = re.compile(r"(producer|consumer|admin|client)\.(_(?!stores)[a-z]|config\b)")
    sources = [path for folder in ("sdk", "consumer") for path in root.glob(f"{folder}/**/*.py")]
    assert [path.name for path in sources if reaching.search(path.read_text())] == ["compat.py"]
