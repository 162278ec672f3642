import json
from datetime import UTC, datetime

from kafka import KafkaProducer

import learntrace
from learntrace.engine.tracer import Tracer
from learntrace.store import rejects
from tests.faults import tools
from tests.support import count, differences, drain, eventually, sql, worker_thread

ODD_BUT_GOOD = [
    {"context": {"nul": "\0", "big": 10**400}},
    {"duration_s": 1e9, "hints": 10_000},
    {"occurred_at": "1900-01-01T00:00:00Z"},
    {"occurred_at": None},
    {"student_id": "".join(chr(0x20000 + 37 * n) for n in range(255)), "tenant": "😀" * 64},
    {"question_id": "'; DROP TABLE learntrace_responses; --", "unknown_field": 1},
]


def test_bad_messages_are_set_aside_and_their_neighbours_applied(on_kafka, postgres_url):
    messages = [tools.message(event_id=f"odd{n}", **odd) for n, odd in enumerate(ODD_BUT_GOOD)]
    for name, bad in tools.BAD_MESSAGES.items():
        messages += [bad, tools.message(event_id=name)]
    tools.produce(on_kafka.kafka, on_kafka.topic, messages)
    drain()
    assert count(postgres_url, "responses") == len(tools.BAD_MESSAGES) + len(ODD_BUT_GOOD)
    assert differences(postgres_url) == []
    listed = json.loads(tools.command("rejects", "list", "--json"))["rejects"]
    reasons = dict(zip(tools.BAD_MESSAGES, (row["reason"] for row in listed), strict=True))
    assert "over the limit" in reasons["too large"]
    assert "version" in reasons["a newer version"]
    assert listed[0]["message"] == "<answer/>"
    assert "Raise --limit" in tools.command("rejects", "list", "--limit", 2)
    tools.command("rejects", "discard", "--yes")
    assert count(postgres_url, "rejects") == 0


def test_a_failing_database_turns_no_good_message_into_a_reject(on_kafka, postgres_url, caplog):
    sql(postgres_url, "ALTER TABLE learntrace_mastery RENAME TO away")
    tools.produce(on_kafka.kafka, on_kafka.topic, [tools.message(event_id=n) for n in range(5)])
    with worker_thread() as worker:
        eventually(lambda: caplog.text.count("Trying again") >= 2)
        assert worker.is_alive()
        sql(postgres_url, "ALTER TABLE away RENAME TO learntrace_mastery")
        eventually(lambda: count(postgres_url, "responses") == 5)
    assert count(postgres_url, "rejects") == 0


def test_an_aborted_kafka_transaction_is_skipped(on_kafka, postgres_url):
    with KafkaProducer(bootstrap_servers=on_kafka.kafka, transactional_id=on_kafka.topic) as lms:
        lms.init_transactions()
        for name, end in ("aborted", lms.abort_transaction), ("kept", lms.commit_transaction):
            lms.begin_transaction()
            lms.send(on_kafka.topic, tools.message(event_id=name), b"default/ada").get(60)
            end()
    with worker_thread():
        eventually(lambda: count(postgres_url, "responses"))
    drain()
    assert sql(postgres_url, "SELECT event_id FROM learntrace_responses") == [("kept",)]


def test_retry_applies_what_an_older_release_rejected_and_keeps_the_rest(database_url):
    kept = [
        rejects.Reject("t", 0, offset, None, message, "old", datetime.now(UTC), None, None)
        for offset, message in enumerate([tools.message(), b"junk"])
    ]
    with Tracer.open(database_url) as tracer:
        tracer.write(lambda transaction: rejects.save(transaction, kept))
    assert "Applied 1; 1 still" in tools.command("rejects", "retry", "--database", database_url)
    assert count(database_url, "rejects") == 1
    with learntrace.connect(database_url) as sdk:
        assert sdk.mastery("ada")["overall"].attempts == 1
