"""Simulated students as a history frame."""

from itertools import islice
from typing import Any

import polars as pl

from learntrace_training.data.simulation import simulate

ROWS_AT_ONCE = 100_000


def simulated_history(students: int, answers: int, **options: Any) -> pl.DataFrame:
    """Takes the arguments of `simulate`."""
    responses = simulate(students, answers, **options)
    parts = []
    while rows := list(islice(responses, ROWS_AT_ONCE)):
        student, question, score, skills, occurred_at, duration_s = zip(*rows, strict=True)
        columns = {
            "student_id": student,
            "question_id": question,
            "score": score,
            "skills": pl.Series(["|".join(names) for names in skills]).str.split("|"),
            "occurred_at": occurred_at,
            "duration_s": duration_s,
        }
        parts.append(pl.DataFrame(columns))
    return pl.concat(parts).with_columns(hints=pl.lit(None, pl.Int64))
