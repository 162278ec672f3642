"""Writes a tenant's responses or mastery to a file."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from learntrace.engine.tracer import Tracer
from learntrace.formats.frames import mastery_frames, response_frames
from learntrace.formats.writing import write_csv, written_whole
from learntrace.types.errors import InvalidInputError


def export_responses(tracer: Tracer, tenant: str, path: Path) -> int:
    return _write(response_frames(tracer.database, tenant), path)


def export_mastery(tracer: Tracer, tenant: str, path: Path) -> int:
    return _write(mastery_frames(tracer, tenant), path)


def _write(frames: Iterator[pl.DataFrame], path: Path) -> int:
    """Gives the number of rows."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InvalidInputError(f"{path}: the name should end in .csv or .parquet")
    heights = []

    def counted() -> Iterator[pl.DataFrame]:
        for frame in frames:
            heights.append(frame.height)
            yield frame

    with written_whole(path) as unfinished:
        (write_csv if suffix == ".csv" else _write_parquet)(counted(), unfinished)
    return sum(heights)


def _write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    parts = []
    for index, frame in enumerate(frames):
        parts.append(path.with_name(f"part-{index}"))
        frame.write_parquet(parts[-1], compression="lz4")
    pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(path)
