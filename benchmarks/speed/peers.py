"""The consumer's peers. Each runs in a process of its own, and prints its events a second.

All step the same ONNX model through the same runtime, and write the same three tables. None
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
from functools import partial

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
LOG_COLUMNS = tables.responses.c.keys()
with Tracer.open() as tracer:
    MODEL = tracer.models.active("default")


def step(events, stored):
    """Each table's rows. `stored` has the students' states, and is brought up to date."""
    by_student = {}
    for event in events:
        by_student.setdefault(event["student_id"], []).append(event)
    known = [states.from_bytes(stored[id_]) if stored.get(id_) else State() for id_ in by_student]
    runs = [list(map(_answer, own)) for own in by_student.values()]
    steps = take_steps(MODEL.vocabulary, known, runs)
    predicted = MODEL.run_steps(known, steps).tolist()
    judge(runs, steps, mark(known, runs, steps), DEFAULT_RULE)
    stored.update(zip(by_student, map(states.to_bytes, known), strict=True))
    ordered = itertools.chain.from_iterable(by_student.values())
    logged = (
        event | {"predicted": chance, "model_id": MODEL.id, "live": True}
        for event, chance in zip(ordered, predicted, strict=True)
    )
    return (
        [tuple(map(row.get, LOG_COLUMNS)) for row in logged],
        [("default", id_, 1, MODEL.id, 0, stored[id_]) for id_ in by_student],
        mastery_rows(zip(itertools.repeat("default"), by_student, known, steps.practised)),
    )


def _answer(event):
    seconds = datetime.fromisoformat(event["occurred_at"]).timestamp()
    return Answer(event["question_id"], tuple(event["skills"]), event["score"], seconds)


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
            rows_by_table = step([event], {event["student_id"]: (found.fetchone() or [None])[0]})
            for statement, rows in zip(upserts, rows_by_table, strict=True):
                for row in rows:
                    connection.execute(statement, row)
            connection.commit()
    return count / (time.perf_counter() - start)


def quix(count, batched=False):
    """Tuned: no changelog topic, large checkpoints and fetches. It writes by its PostgreSQL sink.

    Either the model takes each event, with the state in RocksDB, or it takes all of a checkpoint's
    at once, with the states in memory.
    """
    from quixstreams import Application
    from quixstreams.sinks import BaseSink
    from quixstreams.sinks.community.postgresql import PostgreSQLSink

    url, times, numbers = make_url(URL), [], itertools.count(1)
    sinks = [
        PostgreSQLSink(
            *(url.host, url.port, url.database, url.username, url.password, table.name),
            schema_auto_update=False,
            primary_key_columns=[column.name for column in table.primary_key],
            upsert_on_primary_key=table is not tables.responses,
            on_conflict_do_nothing=table is tables.responses,
            include_metadata=False,
        )
        for table in TABLES
    ]

    class Sink(BaseSink):
        def setup(self):
            self.values, self.states = [], {}
            for sink in sinks:
                sink.start()

        def add(self, value, **_):
            self.values.append(value)

        def flush(self):
            results = [step(self.values, self.states)] if batched and self.values else self.values
            for number, (table, sink) in enumerate(zip(TABLES, sinks, strict=True)):
                names = table.c.keys()
                for row in (row for result in results for row in result[number]):
                    sink.add(dict(zip(names, row, strict=True)), None, 0, [], "all", 0, 0)
                sink.flush()
            self.values = []
            times.append(time.perf_counter())

    def counted(_):
        number = next(numbers)
        if number == 1:
            times.append(time.perf_counter())
        if number == count:
            app.stop()  # it checkpoints first

    def process(event, state):
        stored = {event["student_id"]: state.get_bytes("state")}
        rows_by_table = step([event], stored)
        state.set_bytes("state", stored[event["student_id"]])
        return rows_by_table

    with tempfile.TemporaryDirectory() as folder:
        app = Application(
            SETTINGS.kafka,
            consumer_group=SETTINGS.group,
            auto_offset_reset="earliest",
            state_dir=folder,
            loglevel="ERROR",
            use_changelog_topics=False,
            commit_interval=60,
            commit_every=SETTINGS.batch_size,
            consumer_extra_config={"fetch.queue.backoff.ms": 10},
        )
        events = app.dataframe(app.topic(SETTINGS.topic)).update(counted)
        (events if batched else events.apply(process, stateful=True)).sink(Sink())
        app.run()
    return count / (times[-1] - times[0])


if __name__ == "__main__":
    gc.set_threshold(500_000)  # as the `learntrace` command does
    peers = {"per_event": per_event, "quix": quix, "quix_batched": partial(quix, batched=True)}
    print(peers[sys.argv[1]](int(sys.argv[2])))
