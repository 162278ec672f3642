"""The consumer's peers. Each runs in a process of its own, and prints its events a second.

Both step the same ONNX model through the same runtime, and write the same three tables. Neither
checks for duplicates, late events, corrections, erasures or other writers, as learntrace does.
"""

import gc
import itertools
import json
import os
import sys
import tempfile
import time
from datetime import datetime

import psycopg
from kafka import KafkaConsumer
from sqlalchemy import make_url

from learntrace.engine.tracer import Tracer
from learntrace.engine.write import mastery_rows
from learntrace.model.state import Answer, State
from learntrace.model.steps import take_steps
from learntrace.store import states, tables
from learntrace.tutoring.evidence import mark
from learntrace.tutoring.verdict import DEFAULT_RULE, judge
from learntrace.types.settings import Settings

URL = os.environ["LEARNTRACE_DATABASE_URL"]
SETTINGS = Settings()
TABLES = (tables.responses, tables.student_states, tables.mastery)
with Tracer.open() as tracer:
    MODEL = tracer.models.active("default")


def step(event, stored):
    """The new state, and each table's rows."""
    state = states.from_bytes(stored) if stored else State()
    seconds = datetime.fromisoformat(event["occurred_at"]).timestamp()
    answer = Answer(event["question_id"], tuple(event["skills"]), event["score"], seconds)
    steps = take_steps(MODEL.vocabulary, [state], [[answer]])
    predicted = float(MODEL.run_steps([state], steps)[0])
    judge([[answer]], steps, mark([state], [[answer]], steps), DEFAULT_RULE)
    content = states.to_bytes(state)
    key = event["tenant"], event["student_id"]
    response = [event[column.name] for column in tables.responses.c[:-3]]
    return content, (
        [(*response, predicted, MODEL.id, True)],
        [(*key, 1, MODEL.id, 0, content)],
        mastery_rows(key[0], [(key[1], state, steps.practised[0])]),
    )


def per_event(count):
    """One model call and one transaction for each event."""

    def upsert(table):
        others = [f"{c.name} = excluded.{c.name}" for c in table.c if not c.primary_key]
        return (
            f"INSERT INTO {table.name} VALUES ({', '.join(['%s'] * len(table.c))}) ON CONFLICT "
            f"({', '.join(c.name for c in table.primary_key)}) DO UPDATE SET {', '.join(others)}"
        )

    upserts = [upsert(table) for table in TABLES]
    read = "SELECT state FROM learntrace_student_states WHERE tenant = %s AND student_id = %s"
    consumer = KafkaConsumer(
        SETTINGS.topic,
        bootstrap_servers=SETTINGS.kafka,
        group_id=SETTINGS.group,
        auto_offset_reset="earliest",
    )
    start = None
    with psycopg.connect(URL) as connection:
        for _, message in zip(range(count), consumer, strict=False):
            start = start or time.perf_counter()
            event = json.loads(message.value)
            found = connection.execute(read, (event["tenant"], event["student_id"]), binary=True)
            _, rows_by_table = step(event, (found.fetchone() or [None])[0])
            for statement, rows in zip(upserts, rows_by_table, strict=True):
                for row in rows:
                    connection.execute(statement, row)
            connection.commit()
    return count / (time.perf_counter() - start)


def quix(count):
    """Its RocksDB state store, its PostgreSQL sink, and its default checkpoints and changelog."""
    from quixstreams import Application
    from quixstreams.sinks.community.postgresql import PostgreSQLSink

    times, numbers = [], itertools.count(1)

    class Sink(PostgreSQLSink):
        def flush(self):
            super().flush()
            times.append(time.perf_counter())

    def process(event, state):
        number = next(numbers)
        if number == 1:
            times.append(time.perf_counter())
        if number == count:
            app.stop()  # it checkpoints first
        content, rows_by_table = step(event, state.get_bytes("state"))
        state.set_bytes("state", content)
        return rows_by_table

    def rows_of(number):
        names = TABLES[number].c.keys()
        return lambda result: [dict(zip(names, row, strict=True)) for row in result[number]]

    url = make_url(URL)
    with tempfile.TemporaryDirectory() as folder:
        app = Application(
            SETTINGS.kafka,
            consumer_group=SETTINGS.group,
            auto_offset_reset="earliest",
            state_dir=folder,
            loglevel="ERROR",
        )
        stepped = app.dataframe(app.topic(SETTINGS.topic)).apply(process, stateful=True)
        for number, table in enumerate(TABLES):
            sink = Sink(
                *(url.host, url.port, url.database, url.username, url.password, table.name),
                schema_auto_update=False,
                primary_key_columns=[column.name for column in table.primary_key],
                upsert_on_primary_key=table is not tables.responses,
                on_conflict_do_nothing=table is tables.responses,
                include_metadata=False,
            )
            stepped.apply(rows_of(number), expand=True).sink(sink)
        app.run()
    return count / (times[-1] - times[0])


if __name__ == "__main__":
    gc.set_threshold(500_000)  # as the `learntrace` command does
    print({"per_event": per_event, "quix": quix}[sys.argv[1]](int(sys.argv[2])))
