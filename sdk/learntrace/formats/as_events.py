"""Checked rows as the events that `apply` takes."""

from datetime import UTC, datetime

import polars as pl

from learntrace.process import clock
from learntrace.types.events import ResponseEvent
from learntrace.xapi.moodle import NAME_TAG

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def as_events(rows: pl.DataFrame, tenant: str) -> list[ResponseEvent]:
    """Their rising `recorded_at` keeps the order of rows whose times tie or are unknown."""
    # Polars is slow to make Python's lists and zoned times, so it hands over text and numbers.
    columns = rows.select(
        "student_id",
        "event_id",
        "question_id",
        "score",
        pl.col("skills").list.join("\0"),
        pl.col("occurred_at").dt.epoch("us").cast(pl.Duration("us")),
        "duration_s",
        "hints",
        "choice",
        "course",
        "statement",
        "revises",
        pl.when("statement").then("name_tag"),
    )
    tags = {text: tuple(text.split("\0")) if text else () for text in columns["skills"].unique()}
    return [
        ResponseEvent(
            tenant=tenant,
            student_id=student,
            event_id=event_id,
            question_id=question,
            score=score,
            skills=tags[skills],
            occurred_at=(time := None if epoch is None else _EPOCH + epoch),
            recorded_at=clock.stamp(time),
            duration_s=duration_s,
            hints=hints,
            choice=choice,
            course=course,
            statement=statement,
            revises=revises,
            context=None if tag is None else {NAME_TAG: tag},
        )
        for (
            student,
            event_id,
            question,
            score,
            skills,
            epoch,
            duration_s,
            hints,
            choice,
            course,
            statement,
            revises,
            tag,
        ) in zip(*(column.to_list() for column in columns), strict=True)
    ]
