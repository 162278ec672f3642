"""A history frame as the answers that serving takes."""

from datetime import timedelta

import numpy as np
import polars as pl

from learntrace.model.state import Answer
from learntrace.types.fields import MAX_SKILLS

LONGEST_SITTING = timedelta(hours=6)


def catalog_of(history: pl.DataFrame) -> dict[str, tuple[str, ...]]:
    """Each question has all the skills that its rows name, as in serving's catalog."""
    skills = pl.col("skills").explode().drop_nulls().unique().sort().head(MAX_SKILLS)
    rows = history.group_by("question_id", maintain_order=True).agg(skills).iter_rows()
    return {question: tuple(own) for question, own in rows if own}


def answers_of(history: pl.DataFrame, catalog: dict[str, tuple[str, ...]]) -> list[Answer]:
    time = pl.col("occurred_at").dt.epoch("us") / 1e6
    rows = history.select("question_id", "score", time, "duration_s", "hints").iter_rows()
    return [Answer(question, catalog.get(question, ()), *rest) for question, *rest in rows]


def is_one_exam(history: pl.DataFrame) -> bool:
    """Whether nearly everyone answered nearly every question, once, and in one sitting."""
    questions, time = pl.col("question_id"), pl.col("occurred_at")
    students = history.group_by("student_id").agg(
        whole=questions.n_unique() >= 0.8 * history["question_id"].n_unique(),
        once=questions.n_unique() == pl.len(),
        at_once=(time.max() - time.min() <= LONGEST_SITTING).fill_null(True),
    )
    return bool(students.select(pl.all_horizontal(pl.col(pl.Boolean)).mean()).item() >= 0.9)


def reordered(history: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Each student's answers in a random order, at the same times."""
    lots = pl.Series(np.random.default_rng(seed).random(len(history)))
    answers = pl.exclude("student_id", "occurred_at", "lot").sort_by("lot").over("student_id")
    return history.with_columns(lot=lots).with_columns(answers).drop("lot")
