"""Files as one frame of responses, for training and evaluation."""

from collections.abc import Iterable
from os import PathLike

import polars as pl

from learntrace.formats.options import ReadOptions


def read_history(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]], options: ReadOptions | None = None
) -> pl.DataFrame:
    files = [paths] if isinstance(paths, str | PathLike) else list(paths)
    rows = pl.concat([pl.read_csv(str(file), infer_schema=False) for file in files])
    time = pl.col("timestamp") if "timestamp" in rows.columns else pl.lit(None, pl.String)
    rows = rows.select(
        "student_id",
        "question_id",
        score=pl.col("correct").cast(pl.Float64),
        skills=pl.col("skills").str.split("|").fill_null([]).list.unique().list.sort(),
        occurred_at=time.str.to_datetime("%+", time_unit="us", time_zone="UTC"),
        duration_s=pl.lit(None, pl.Float64),
        hints=pl.lit(None, pl.Int64),
    )
    order = pl.col("row").sort_by("occurred_at", maintain_order=True).over("student_id")
    return rows.with_row_index("row").select(pl.exclude("row").gather(order))
