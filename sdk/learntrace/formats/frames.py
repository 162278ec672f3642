"""Whole tables as a stream of polars frames, for training and export."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from operator import attrgetter
from typing import Any

import polars as pl

from learntrace.engine.snapshot import pages
from learntrace.engine.tracer import Tracer
from learntrace.engine.write import mastery_rows
from learntrace.store import scans
from learntrace.store.database import Database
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
    "choice": pl.String,
    "course": pl.String,
}
MASTERY_COLUMNS: dict[str, Any] = {
    "student_id": pl.String,
    "skill": pl.String,
    "probability": pl.Float64,
    "attempts": pl.Int64,
    "mastered": pl.Boolean,
    "last_practiced": _TIME,
    **dict.fromkeys(["low", "high", "evidence", "progress"], pl.Float64),
    "first_mastered_at": _TIME,
    "review_at": _TIME,
}


def response_frames(database: Database, tenant: str) -> Iterator[pl.DataFrame]:
    """The log as it is folded: corrected, with the catalog's skills, each student's in order."""
    with database.transaction(Mode.SCAN) as transaction:
        rows = scans.as_folded(transaction, tenant, list(RESPONSE_COLUMNS), ROWS_PER_FRAME)
        for frame in _frames(rows, RESPONSE_COLUMNS):
            yield frame.with_columns(pl.col("skills").str.json_decode(pl.List(pl.String)))


def mastery_frames(tracer: Tracer, tenant: str) -> Iterator[pl.DataFrame]:
    """What the mastery table holds once every stale state is refolded."""
    rows = (
        row
        for page in pages(tracer, tenant)
        for row in mastery_rows(
            (tenant, id_, state, sorted(state.skills)) for id_, state in page.states.items()
        )
    )
    values = map(attrgetter(*MASTERY_COLUMNS), rows)
    return _frames(batched(values, ROWS_PER_FRAME, strict=False), MASTERY_COLUMNS)


def _frames(
    parts: Iterable[Sequence[Sequence[Any]]], columns: dict[str, Any]
) -> Iterator[pl.DataFrame]:
    """Yields at least one frame, so that an empty table still has its columns."""
    frames = (pl.DataFrame([*map(tuple, rows)], columns, orient="row") for rows in parts)
    yield next(frames, pl.DataFrame(schema=columns))
    yield from frames
