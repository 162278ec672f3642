"""Which responses each protocol trains on, and which it scores."""

import polars as pl

from learntrace_training.evaluation.protocol_names import Protocol

CONTEXT, PREDICTED = 10, 40

# How many of the student's responses come before this one.
POSITION = pl.int_range(pl.len()).over("student_id")
_LENGTH = pl.len().over("student_id")


def scored_rows(history: pl.DataFrame, protocol: Protocol) -> pl.Series:
    """Marks the responses that count. Those before them are still the student's history."""
    match protocol:
        case Protocol.NEW_USER:
            return pl.repeat(True, len(history), eager=True)
        case Protocol.MOST_RECENT:
            return _latest_fifth(history)
        case Protocol.TEN_FORTY:
            end = CONTEXT + PREDICTED
            scored = POSITION.is_between(CONTEXT, end - 1) & _LENGTH.ge(end)
            return history.select(scored).to_series()


def training_rows(history: pl.DataFrame, protocol: Protocol) -> pl.DataFrame:
    """Most Recent scores the file that it trains on; the others score other students."""
    if protocol is Protocol.MOST_RECENT:
        return history.filter(~_latest_fifth(history))
    return history


def _latest_fifth(history: pl.DataFrame) -> pl.Series:
    """Of all responses if their times tell them apart, and else of each student's."""
    time = pl.col("occurred_at")
    latest = history.select(time > time.quantile(0.8, "lower")).to_series()
    if latest.any() and not latest.has_nulls():
        return latest
    return history.select(POSITION.ge(_LENGTH - _LENGTH // 5)).to_series()
