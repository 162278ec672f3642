"""Other producers on the topic, and a database that is down."""

import json
from contextlib import closing
from unittest.mock import patch

from kafka import KafkaProducer
from kafka.record.default_records import DefaultRecordBatch

import learntrace
from learntrace import OVERALL
from scripts.servers import free_port
from tests.faults import tools
from tests.formats.support import SITE, statement, uuid, voiding
from tests.support import count, drain, sql


def status():
    return json.loads(tools.command("status", "--json"))


def test_an_open_transaction_shows_as_lag_and_an_aborted_one_is_never_read(on_kafka, postgres_url):
    producer = KafkaProducer(bootstrap_servers=on_kafka.kafka, transactional_id=on_kafka.topic)
    with closing(producer), learntrace.connect(max_unapplied=1) as sdk:
        sdk.record_response("ada", "q", correct=True)
        drain()
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(on_kafka.topic, tools.message(event_id="aborted"), b"default/ada").get(60)
        for _ in range(3):
            sdk.record_response("ada", "q", correct=True)
        found = status()
        assert found["lag"] == 4 and "open transaction" in found["problems"][0]
        producer.abort_transaction()
        assert sdk.mastery("ada")[OVERALL].attempts == 4
    drain()
    assert count(postgres_url, "responses") == 4
    assert (status()["lag"], status()["problems"]) == (0, [])


def test_a_batch_that_cannot_be_unpacked_is_set_aside(on_kafka, postgres_url):
    unpack = DefaultRecordBatch._maybe_uncompress

    # A broker refuses such a batch from a producer. It comes from a disk, or from another codec.
    def fails_on_gzip(batch):
        if batch.compression_type == batch.CODEC_GZIP:
            raise OSError("not a gzipped file")
        unpack(batch)

    where = on_kafka.kafka, on_kafka.topic
    tools.produce(*where, [tools.message(event_id="before")])
    packed = [tools.message(event_id=f"packed{n}", padding="x" * 900) for n in range(3)]
    tools.produce(*where, packed, compression_type="gzip", linger_ms=60_000)  # as one batch
    tools.produce(*where, [tools.message(event_id="after")])
    with patch.object(DefaultRecordBatch, "_maybe_uncompress", fails_on_gzip):
        drain()
    assert count(postgres_url, "responses") == 2
    ((reason, content),) = sql(postgres_url, "SELECT reason, message FROM learntrace_rejects")
    assert "3 messages cannot be unpacked" in reason
    assert [record.value for record in DefaultRecordBatch(content)] == packed


def test_statements_and_voidings_wait_in_kafka_while_the_database_is_down(on_kafka, postgres_url):
    with learntrace.connect() as sdk:
        sdk.record_xapi(statement(id=uuid(1)), site=SITE)
    with learntrace.connect(f"postgresql://me:secret@127.0.0.1:{free_port()}/db") as sdk:
        sdk.record_xapi([voiding(uuid(1)), voiding(uuid(2))])
        sdk.record_xapi([statement(id=uuid(n), question=n) for n in (2, 3, 4)], site=SITE)
    drain()
    with learntrace.connect() as sdk:
        assert sdk.mastery("ada")[OVERALL].attempts == 2
        sdk.record_xapi(voiding(uuid(3)))
        assert sdk.mastery("ada")[OVERALL].attempts == 1
