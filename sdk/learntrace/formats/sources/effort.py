"""An answer's duration and hints. A faulty one is reported, and never costs the answer."""

import re
from collections.abc import Callable

import polars as pl

from learntrace.formats.readers.cells import clock_seconds, converted, missing
from learntrace.formats.rows import amend

_UNIT = re.compile(r"\s?(s|secs?|seconds?)$")

EFFORT_RULES = (
    amend("taken without its duration, which cannot be read", pl.col("duration_lost")),
    amend("taken without its hints, which cannot be read", pl.col("hints_lost")),
)


def with_effort(rows: pl.DataFrame, number: Callable[[str], float | None]) -> pl.DataFrame:
    """Reads whichever of the cells `duration_s`, `duration_ms` and `hints` the rows have."""

    def seconds_in(text: str) -> float | None:
        clock = clock_seconds(text)
        return number(_UNIT.sub("", text)) if clock is None else clock

    absent = {"duration_s", "duration_ms", "hints"}.difference(rows.columns)
    rows = rows.with_columns(pl.lit(None, pl.String).alias(field) for field in absent)
    seconds = converted(rows, "duration_s", seconds_in, pl.Float64())
    seconds = seconds.fill_null(converted(rows, "duration_ms", number, pl.Float64()) / 1000)
    count = converted(rows, "hints", number, pl.Float64())
    hints = pl.when(count % 1 == 0).then(count.clip(-1, 1e9))
    return rows.with_columns(
        duration_s=seconds,
        hints=hints,
        duration_lost=~(missing("duration_s") & missing("duration_ms")) & seconds.is_null(),
        hints_lost=~missing("hints") & hints.is_null(),
    )
