"""Writes files, and tables in which no cell opens as a spreadsheet formula."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from learntrace.types.errors import InvalidInputError
from learntrace.types.spreadsheets import CELL_START, CONTROL, FORMULA

_NEGATIVE_NUMBER = r"^-[0-9]+(\.[0-9]+)?$"


def _as_text(cell: pl.Expr) -> pl.Expr:
    marked = cell.str.replace_all(CELL_START + FORMULA, "${1}'${2}")
    marked = marked.str.replace(f"^{CONTROL}", "'${1}")
    return pl.when(cell.str.contains(_NEGATIVE_NUMBER)).then(cell).otherwise(marked)


def unmarked(cell: pl.Expr) -> pl.Expr:
    """A cell without the apostrophe that `write_csv` puts before a formula."""
    cell = cell.str.replace(f"^'{CONTROL}", "${1}")
    return cell.str.replace_all(f"{CELL_START}'{FORMULA}", "${1}${2}")


def as_json(names: pl.Expr) -> pl.Expr:
    return pl.struct(v=names).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")


def _joined(column: str) -> pl.Expr:
    """A list joined by `|`, or as JSON where that would not read back the same."""
    names = pl.col(column)
    unclear = names.list.join("").str.contains(r"[|;,/+&\n]|~~|^[\[{]|[0-9][ _]+[0-9]")
    return pl.when(unclear).then(as_json(names)).otherwise(names.list.join("|")).alias(column)


@contextmanager
def errors_writing(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInputError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A file to fill, in a folder of its own. It replaces `path` only once it is whole."""
    with errors_writing(path), TemporaryDirectory(dir=path.parent, prefix=".learntrace-") as folder:
        unfinished = Path(folder, f"unfinished{path.suffix}")
        yield unfinished
        unfinished.replace(path)


def write_csv(frames: pl.DataFrame | Iterable[pl.DataFrame], path: str | PathLike[str]) -> None:
    """Writes a frame, or the chunks of one. Lists are joined by `|`; times are in UTC."""
    with errors_writing(path), Path(path).open("wb") as file:
        for index, frame in enumerate([frames] if isinstance(frames, pl.DataFrame) else frames):
            frame.with_columns(
                *map(_joined, frame.select(pl.col(pl.List(pl.String))).columns),
                pl.selectors.categorical().cast(pl.String),
            ).with_columns(_as_text(pl.col(pl.String))).write_csv(
                file, include_header=index == 0, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ"
            )
