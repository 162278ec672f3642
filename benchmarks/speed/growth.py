"""Whether cost grows with a student's history, or with the number of students."""

import tempfile
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import median

import psycopg

import learntrace
from benchmarks.speed import drain, loads
from benchmarks.speed.bench import install, require_rows, timed
from benchmarks.speed.calls import call_of
from learntrace.engine.tracer import Tracer
from learntrace.store import tables

SAMPLES, EVENTS, ANSWERS_STORED = 300, 100_000, 3


def long_history(bench):
    events = loads.simulated(1, 10_000 + SAMPLES)

    def compare(name, sdk):
        sdk.record_events(events[:9999])
        pairs = []
        for number, event in enumerate(events[9999:]):
            novice = f"novice-{number}"
            sdk.record_events([replace(early, student_id=novice) for early in events[:9]])
            tenth = call_of(event) | {"student_id": novice}
            pairs.append([timed(sdk.record_response, **call) for call in (call_of(event), tenth)])
        late, early = (1e6 * median(times) for times in zip(*pairs, strict=True))
        bench.compare(f"the 10,000th answer, {name}", late, "the 10th", early, "us", "<= 1.2")

    _on_each_store(bench, compare)


def changes_to_long_logs(bench):
    """What should cost the same in a long log as in a short one."""
    sizes = 50_000, 200, 10_000, 100
    events = loads.simulated(1, max(sizes))

    def compare(name, sdk):
        for size in sizes:
            sdk.record_events([replace(event, student_id=str(size)) for event in events[:size]])

        def late(size, back):
            event = replace(events[size - back], student_id=str(size), event_id=f"late-{back}")
            sdk.record_events([event])

        for work, call, pair in (
            ("a late answer", late, sizes[:2]),
            (
                "a regrade",
                lambda size, back: sdk.regrade(size, events[size - back].event_id, score=0.5),
                sizes[:2],
            ),
            ("the last 20 of history", lambda size, _: sdk.history(size, last=20), sizes[2:]),
            ("due_for_review", lambda size, _: sdk.due_for_review(size), sizes[2:]),
        ):
            pairs = [[timed(call, size, back) for size in pair] for back in range(2, 101, 7)]
            long, short = (1000 * median(times) for times in zip(*pairs, strict=True))
            bench.compare(
                f"{work}, {pair[0]:,} answers, {name}", long, pair[1], short, "ms", "<= 2"
            )

    _on_each_store(bench, compare)


def _on_each_store(bench, compare):
    with tempfile.TemporaryDirectory() as folder, bench.database(loads.bundle()) as url:
        path = install(Path(folder, "bench.db"), loads.bundle())
        for name, database in (("SQLite", path), ("PostgreSQL", url)):
            with learntrace.connect(database, kafka="") as sdk:
                compare(name, sdk)


def many_students(bench):
    """The same number of events, each for a stored student picked at random."""
    events = loads.simulated(2000, bench.size(EVENTS))
    first, rest = events[:ANSWERS_STORED], events[ANSWERS_STORED:]

    def measure(students):
        random = Random(students)
        with bench.database(loads.bundle()) as url:
            with Tracer.open(url) as tracer:
                tracer.apply([replace(event, student_id="template") for event in first])
            _copy_template(url, students)
            figures = []
            for round_ in range(bench.repeats):
                shift = round_ * (events[-1].recorded_at - events[0].recorded_at)
                backlog = [
                    replace(
                        event,
                        student_id=f"student-{random.randint(1, students)}",
                        event_id=random.randbytes(16).hex(),
                        occurred_at=event.occurred_at + shift,
                        recorded_at=event.recorded_at + shift,
                    )
                    for event in rest
                ]
                figures.append(drain.drain(bench.topic(backlog), url, len(rest)))
            require_rows(url, (students + 1) * ANSWERS_STORED + bench.repeats * len(rest))
            _report_storage(bench, url, students)
        return [median(column) for column in zip(*figures, strict=True)]

    few, many = bench.size(100_000), bench.size(1_000_000)
    (few_rate, few_memory), (rate, memory) = measure(few), measure(many)
    work, beside = f"{many:,} students stored", f"{few:,}"
    bench.compare(work, rate, beside, few_rate, "events/s", ">= 0.7")
    bench.compare(f"{work}, worker memory", memory, beside, few_memory, "MB", "1")


def _copy_template(url, students):
    with psycopg.connect(url, autocommit=True) as connection:
        for table in (tables.responses, tables.student_states, tables.mastery):
            columns = ["id" if name == "student_id" else name for name in table.c.keys()]  # noqa: SIM118
            connection.execute(
                f"INSERT INTO {table.name} SELECT {', '.join(columns)} FROM {table.name}, "
                f"(SELECT 'student-' || generate_series(1, {students}) AS id) AS ids "
                'ORDER BY id COLLATE "C"'
            )
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")


def _report_storage(bench, url, students):
    with psycopg.connect(url) as connection:
        for table in (tables.responses, tables.student_states, tables.mastery):
            query = f"SELECT pg_total_relation_size('{table.name}') / count(*) FROM {table.name}"
            (size,) = connection.execute(query).fetchone()
            bench.report(f"{table.name} with its index, {students:,} students", size, "bytes/row")
