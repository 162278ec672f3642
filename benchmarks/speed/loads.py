"""Events to time, and the default model trained for them."""

import subprocess
from datetime import UTC, datetime, timedelta
from functools import cache
from random import Random

import polars as pl

from benchmarks.speed.bench import CACHE, LEARNTRACE, ROOT
from learntrace.formats import read_history
from learntrace.types.events import ResponseEvent
from learntrace_training.data.simulation import simulate

REAL = ROOT.parent / "shared" / "data"
BANK = {"questions": 2000, "skills": 50}
START = datetime(2025, 1, 1, tzinfo=UTC)


def as_events(rows):
    """Gives (student, question, score, skills) rising times, and random ids as the client does."""
    random = Random(0)
    return [
        ResponseEvent(
            student_id=student,
            event_id=random.randbytes(16).hex(),
            question_id=question,
            score=score,
            skills=tuple(skills),
            occurred_at=(time := START + timedelta(milliseconds=10 * number)),
            recorded_at=time,
        )
        for number, (student, question, score, skills) in enumerate(rows)
    ]


def interleaved(history, size):
    """Spreads each student's answers, in order, evenly at random over the whole stream."""
    place = pl.int_range(pl.len()).shuffle(seed=0)
    shuffled = history.with_columns(place=place).with_columns(
        pl.col("place").sort().over("student_id")
    )
    rows = shuffled.sort("place").head(size).select("student_id", "question_id", "score", "skills")
    return as_events(rows.iter_rows())


def simulated_frame(students, answers):
    rows = [one[:4] for one in simulate(students, answers, **BANK)]
    student, question, score, skills = zip(*rows, strict=True)
    skills = pl.Series(["|".join(names) for names in skills]).str.split("|")
    return pl.DataFrame(
        {"student_id": student, "question_id": question, "score": score, "skills": skills}
    )


def simulated(students, size):
    return interleaved(simulated_frame(students, -(-size // students)), size)


@cache
def bundle(name="simulated", program=LEARNTRACE):
    """Trained once, and kept in .cache. Delete it there after a change to the model."""
    path = CACHE / f"speed-{name}{'' if program == LEARNTRACE else '-released'}.bundle"
    if not path.exists():
        source = REAL / "assist2009.train.csv.gz"
        if name == "simulated":
            source = CACHE / "speed-simulated.parquet"
            simulated_frame(400, 100).write_parquet(source)
        subprocess.run([program, "train", source, "--out", path], check=True, capture_output=True)
    return path.read_bytes()


def each_load(bench, usual_size):
    """Yields (label, events, bundle)."""
    size = bench.size(usual_size)
    for name in bench.loads:
        if name != "real":
            students = min(int(name), size)
            yield f"{students:,} students", simulated(students, max(size, 2 * students)), bundle()
        elif REAL.is_dir():
            history = read_history(sorted(REAL.glob("assist2009.*.csv.gz")))
            yield "assist2009", interleaved(history, size), bundle("assist2009")
        else:
            print("  The real load is left out: the public data sets are not in ../shared.")
