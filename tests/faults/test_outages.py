"""The servers here are stopped and frozen, so they are this module's own."""

import threading
import uuid
from contextlib import closing

import pytest

import learntrace
from learntrace.engine.tracer import Tracer
from learntrace.store import schema
from learntrace.store.database import open_database
from learntrace.types.errors import OutcomeUnknownError
from learntrace.types.settings import Settings
from learntrace_consumer.ops import topic
from learntrace_consumer.ops.status import read_status
from scripts.servers import Kafka, Postgres, free_port
from tests.support import count, differences, drain, eventually


@pytest.fixture(scope="module")
def servers():
    with Kafka() as kafka, Postgres() as postgres:
        with closing(open_database(postgres.url, Settings())) as database:
            schema.migrate(database)
        yield kafka, postgres


@pytest.mark.parametrize(("fail", "recover"), [("freeze", "thaw"), ("stop", "start")])
def test_a_call_falls_back_then_raises_then_returns_to_kafka(servers, monkeypatch, fail, recover):
    kafka, postgres = servers
    monkeypatch.setenv("LEARNTRACE_KAFKA", kafka.address)
    monkeypatch.setenv("LEARNTRACE_DATABASE_URL", postgres.url)
    topic.ensure_topic(Settings())
    before, sent = count(postgres.url, "responses"), set()
    with learntrace.connect() as sdk:

        def record(event_id=None):
            event_id = event_id or uuid.uuid4().hex
            sent.add(event_id)
            return sdk.record_response("ada", "q", correct=True, event_id=event_id).via

        eventually(lambda: record() == "kafka")
        # Neither server recovers until the call has ended, so a call without a limit would hang.
        getattr(kafka, fail)()
        assert record() == "sql"
        getattr(postgres, fail)()
        with pytest.raises(OutcomeUnknownError) as raised:
            record()
        getattr(postgres, recover)()
        assert record(raised.value.event_id) == "sql"
        getattr(kafka, recover)()
        eventually(lambda: record() == "kafka")
    drain()
    assert count(postgres.url, "responses") == before + len(sent)
    assert differences(postgres.url) == []


def test_an_unreachable_broker_is_a_problem_in_status_and_leaks_no_thread(sqlite_url):
    options = {"bootstrap_timeout_ms": 200, "client_id": "unreachable"}
    settings = Settings(kafka=f"127.0.0.1:{free_port()}", kafka_options=options)
    with Tracer.open(sqlite_url) as tracer:
        found = read_status(tracer, settings, "default")
    assert found["lag"] is None
    assert f"Kafka at {settings.kafka} failed" in found["problems"][0]
    assert not [thread for thread in threading.enumerate() if "unreachable" in thread.name]
