"""The client's calls, beside the bare libraries doing the same I/O."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import onnxruntime
from kafka import KafkaProducer

import learntrace
from benchmarks.speed import loads
from benchmarks.speed.bench import install, timed
from learntrace.store.sqlite import PRAGMAS
from learntrace.types.events import encode, message_key

CALLS, BULK, STORED = 1000, 100_000, 20_000


def call_of(event):
    return {name: getattr(event, name) for name in ("student_id", "question_id", "score", "skills")}


def on_kafka(bench):
    events = loads.simulated(2000, bench.size(BULK))
    calls = [call_of(event) for event in events]
    responses = [learntrace.Response(**call) for call in calls]
    messages = [(encode(event), message_key(event.tenant, event.student_id)) for event in events]
    settings = bench.topic()
    bare = KafkaProducer(bootstrap_servers=settings.kafka, acks="all")
    batched = KafkaProducer(
        bootstrap_servers=settings.kafka, acks="all", batch_size=1 << 17, linger_ms=5
    )

    def bare_send(value, key):
        bare.send(settings.topic, value, key).get()

    def bare_bulk():
        for value, key in messages:
            batched.send(settings.topic, value, key)
        batched.flush()

    def our_bulk():
        if any(receipt.via != "kafka" for receipt in sdk.record_responses(responses)):
            raise RuntimeError("some responses fell back to SQL")

    with (
        closing(bare),
        closing(batched),
        bench.database(loads.bundle()) as url,
        learntrace.connect(url, kafka=settings.kafka, topic=settings.topic) as sdk,
    ):
        pairs = [
            (timed(sdk.record_response, **call), timed(bare_send, *message))
            for call, message in zip(calls[: CALLS * bench.repeats], messages, strict=False)
        ]
        ours, theirs = (1e6 * median(times) for times in zip(*pairs, strict=True))
        bench.compare("record_response", ours, "a bare send and its ack", theirs, "us", "<= 1.25")
        ours, theirs = bench.medians(
            lambda: len(events) / timed(our_bulk), lambda: len(events) / timed(bare_bulk)
        )
        bench.compare("record_responses", ours, "bare, batched", theirs, "events/s", ">= 0.8")


@contextmanager
def recorded_io():
    """Gives a list that fills with what the driver and onnxruntime are asked to do."""
    steps = []
    run = onnxruntime.InferenceSession.run

    class Connection(sqlite3.Connection):
        def execute(self, *arguments):
            steps.append(lambda bare: bare.execute(*arguments).fetchall())
            return super().execute(*arguments)

        def executemany(self, statement, rows):
            rows = list(rows)
            steps.append(lambda bare: bare.executemany(statement, rows))
            return super().executemany(statement, rows)

        def commit(self):
            steps.append(sqlite3.Connection.commit)
            super().commit()

    def recorded_run(*arguments):
        steps.append(lambda _: run(*arguments))
        return run(*arguments)

    with (
        patch("sqlite3.dbapi2.connect", partial(sqlite3.connect, factory=Connection)),
        patch.object(onnxruntime.InferenceSession, "run", recorded_run),
    ):
        yield steps


def embedded(bench):
    events = loads.simulated(200, STORED + CALLS * bench.repeats)
    later = events[STORED:]
    questions = [f"question-{number}" for number in range(10)]
    works = {
        "record_response": lambda sdk, event: sdk.record_response(**call_of(event)),
        "predict, 10 questions": lambda sdk, event: sdk.predict(event.student_id, questions),
        "mastery": lambda sdk, event: sdk.mastery(event.student_id),
    }

    def replay(steps):
        for step in steps:
            step(bare)

    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("recorded.db", "ours.db", "bare.db")]
        with learntrace.connect(install(paths[0], loads.bundle()), kafka="") as sdk:
            sdk.record_events(events[:STORED])
        for path in paths[1:]:
            shutil.copy(paths[0], path)
        recordings = {name: [] for name in works}
        with recorded_io() as steps, learntrace.connect(paths[0], kafka="") as sdk:
            sdk.mastery("warm-up")
            for name, work in works.items():
                for event in later:
                    steps.clear()
                    work(sdk, event)
                    recordings[name].append(list(steps))
        with (
            learntrace.connect(paths[1], kafka="") as sdk,
            closing(sqlite3.connect(paths[2])) as bare,
        ):
            bare.executescript(PRAGMAS)
            for name, work in works.items():
                pairs = [
                    (timed(work, sdk, event), timed(replay, steps))
                    for event, steps in zip(later, recordings[name], strict=True)
                ]
                ours, theirs = (1e6 * median(times) for times in zip(*pairs, strict=True))
                bench.compare(f"embedded {name}", ours, "bare SQL and ONNX", theirs, "us", "<= 2")
