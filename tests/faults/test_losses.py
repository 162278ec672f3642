"""Faults that lose data by their nature. Each must be reported, and the worker must go on."""

import json

from kafka import TopicPartition

import learntrace
from learntrace_consumer.ops.topic import ensure_topic
from tests.faults import tools
from tests.support import count, differences, drain, eventually, sql, worker_thread


def status(*arguments):
    return json.loads(tools.command("status", "--json", *arguments))


def send(settings, *event_ids):
    messages = [tools.message(event_id=event_id) for event_id in event_ids]
    tools.produce(settings.kafka, settings.topic, messages, partition=0)


def logged(url):
    return {event_id for (event_id,) in sql(url, "SELECT event_id FROM learntrace_responses")}


def alarms(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "CRITICAL"]


def test_messages_that_retention_deleted_unread_are_counted_aloud(on_kafka, postgres_url, caplog):
    send(on_kafka, "a", "b", "c", "d", "e")
    with tools.admin(on_kafka.kafka) as admin:
        admin.delete_records({TopicPartition(on_kafka.topic, 0): 3})
    before = status()
    assert (before["expired"], before["lag"]) == (3, 2)
    drain()
    assert logged(postgres_url) == {"d", "e"}
    (alarm,) = alarms(caplog)
    assert "LOST EVENTS: Kafka deleted 3 messages of partition 0 (offsets 0 to 2)" in alarm
    assert "Kafka deleted 3 messages" in status()["problems"][0]
    assert status("--clear-losses")["problems"] == []


def test_a_topic_deleted_with_a_backlog_is_reported_and_read_anew(on_kafka, postgres_url, caplog):
    send(on_kafka, "a", "b")
    drain()
    send(on_kafka, "unread")
    with tools.admin(on_kafka.kafka) as admin:
        admin.delete_topics([on_kafka.topic])
        eventually(lambda: on_kafka.topic not in admin.list_topics())
    ensure_topic(on_kafka)
    send(on_kafka, "c", "d", "e")
    drain()
    assert logged(postgres_url) == set("abcde")
    (alarm,) = alarms(caplog)
    assert "deleted and created again" in alarm
    assert "The topic was deleted" in status()["problems"][0]
    assert status("--clear-losses")["problems"] == []


def test_a_partition_that_ends_before_our_position_is_read_again(on_kafka, postgres_url, caplog):
    drain()
    sql(postgres_url, "UPDATE learntrace_positions SET next_offset = 9 WHERE partition_id = 0")
    send(on_kafka, "a")
    with worker_thread():
        eventually(lambda: logged(postgres_url) == {"a"})
    assert "partition 0 has been cut back" in alarms(caplog)[0]


def test_a_restore_regains_what_kafka_has_but_not_fallback_writes(on_kafka, postgres_url, tmp_path):
    with worker_thread(), learntrace.connect() as sdk, learntrace.connect(kafka="") as direct:
        sdk.record_response("leaver", "q", correct=True, event_id="erased", wait=True)
        tools.dump(postgres_url, tmp_path / "dump")
        sdk.erase_student("leaver")
        sdk.record_response("ada", "q", correct=True, event_id="through kafka")
        direct.record_response("ada", "q", correct=True, event_id="through sql")
        eventually(lambda: status()["lag"] == 0)
        tools.restore(postgres_url, tmp_path / "dump")
        eventually(lambda: logged(postgres_url) == {"through kafka"})
    assert count(postgres_url, "student_states") == 1
    assert differences(postgres_url) == []


def test_an_idle_worker_notices_a_restore_that_broke_no_connection(on_kafka, postgres_url, caplog):
    send(on_kafka, "a", "b")
    with worker_thread():
        eventually(lambda: logged(postgres_url) == {"a", "b"})
        sql(postgres_url, "DELETE FROM learntrace_student_states")
        sql(postgres_url, "DELETE FROM learntrace_responses")
        sql(postgres_url, "DELETE FROM learntrace_sums")
        sql(postgres_url, "UPDATE learntrace_positions SET next_offset = 0")
        eventually(lambda: logged(postgres_url) == {"a", "b"})
    assert differences(postgres_url) == []
    assert "The database is behind this worker" in caplog.text
