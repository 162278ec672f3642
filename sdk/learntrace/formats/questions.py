"""Question files."""

from os import PathLike

import polars as pl

from learntrace.formats.options import ReadOptions

TEXTS = (
    "text",
    "choices",
    "answer",
    "skill_text",
    "skill_description",
    "explanation",
    "hint",
    "misconception",
)


def read_questions(path: str | PathLike[str], options: ReadOptions | None = None) -> pl.DataFrame:
    rows = pl.read_csv(str(path), infer_schema=False)
    absent = [name for name in ("skills", "retired", *TEXTS) if name not in rows.columns]
    return rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent).select(
        "question_id",
        pl.col("skills").str.split("|").fill_null([]),
        pl.col("retired").is_in(["1", "true"]),
        *TEXTS,
    )
