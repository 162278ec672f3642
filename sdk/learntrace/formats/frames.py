"""Whole tables as a stream of polars frames, for training and export."""

from collections.abc import Iterator
from typing import Any

import polars as pl
from sqlalchemy import Select, and_, select

from learntrace.store.database import Database
from learntrace.store.log import COUNTED_SCORE, select_counted
from learntrace.store.tables import mastery, questions, responses
from learntrace.store.transaction import Mode

ROWS_PER_FRAME = 50_000
_TIME = pl.Datetime("us", "UTC")

RESPONSE_COLUMNS: dict[str, Any] = {
    "student_id": pl.String,
    "question_id": pl.String,
    "score": pl.Float64,
    "skills": pl.String,
    "occurred_at": _TIME,
    "duration_s": pl.Float64,
    "hints": pl.Int64,
    "event_id": pl.String,
    "recorded_at": _TIME,
    "context": pl.String,
    "predicted": pl.Float64,
    "model_id": pl.String,
    "live": pl.Boolean,
}
MASTERY_COLUMNS: dict[str, Any] = {
    "student_id": pl.String,
    "skill": pl.String,
    "probability": pl.Float64,
    "attempts": pl.Int64,
    "mastered": pl.Boolean,
    "last_practiced": _TIME,
}


def response_frames(database: Database, tenant: str) -> Iterator[pl.DataFrame]:
    """The log as it is folded: corrected, with the catalog's skills, each student's in order."""
    log = responses.c
    columns = {**dict(log.items()), "score": COUNTED_SCORE, "skills": questions.c.skills}
    query = (
        select_counted(tenant, *(columns[name] for name in RESPONSE_COLUMNS))
        .join(questions, and_(*(log[key.name] == key for key in questions.primary_key)))
        .order_by(
            log.student_id,
            log.occurred_at.is_not(None),
            log.occurred_at,
            log.recorded_at,
            log.event_id,
        )
    )
    for frame in _frames(database, query, RESPONSE_COLUMNS):
        yield frame.with_columns(pl.col("skills").str.json_decode(pl.List(pl.String)))


def mastery_frames(database: Database, tenant: str) -> Iterator[pl.DataFrame]:
    """The mastery table. After a change of model or tags, refold first."""
    query = (
        select(*(mastery.c[name] for name in MASTERY_COLUMNS))
        .where(mastery.c.tenant == tenant)
        .order_by(*mastery.primary_key)
    )
    return _frames(database, query, MASTERY_COLUMNS)


def _frames(
    database: Database, query: Select[*tuple[Any, ...]], columns: dict[str, Any]
) -> Iterator[pl.DataFrame]:
    """Yields at least one frame, so that an empty table still has its columns."""
    with database.transaction(Mode.SCAN) as transaction:
        result = transaction.execute(query, execution_options={"yield_per": ROWS_PER_FRAME})
        rows = result.fetchmany(ROWS_PER_FRAME)
        while True:
            yield pl.DataFrame([tuple(row) for row in rows], columns, orient="row")
            if not (rows := result.fetchmany(ROWS_PER_FRAME)):
                return
