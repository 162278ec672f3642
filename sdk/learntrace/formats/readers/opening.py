"""Opens a table, whatever kind of file holds it."""

import io
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import batched
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import fastexcel
import msgspec
import polars as pl

from learntrace.formats.options import ReadOptions
from learntrace.formats.readers.delimited import open_delimited
from learntrace.formats.readers.files import File
from learntrace.formats.readers.table import (
    CHUNK_ROWS,
    HEADER_SEARCH_ROWS,
    Columns,
    Rank,
    Table,
    Vocabulary,
    header_score,
    listed,
    tidied,
)
from learntrace.formats.report import FileReport, Outcome
from learntrace.formats.writing import as_json
from learntrace.types.errors import InvalidInputError

MAX_WORKBOOK_MB = 512
PARQUET_ROWS = 250_000
MAX_JSON_KEYS = 1000

_PARQUET = b"PAR1"
_ZIP = b"PK\x03\x04"
_XLS = b"\xd0\xcf\x11\xe0"


def is_binary(file: File) -> bool:
    return file.starts_with(_PARQUET, _ZIP, _XLS)


def open_table(file: File, rank: Rank, options: ReadOptions, report: FileReport) -> Table:
    if file.starts_with(_PARQUET):
        return _parquet(file)
    if file.starts_with(_ZIP, _XLS):
        return _workbook(file, rank, options.sheet)
    return _json(file, report) if file.holds_json() else open_delimited(file, rank)


@contextmanager
def _scanned(file: File) -> Iterator[pl.LazyFrame]:
    with ExitStack() as stack:
        stream = stack.enter_context(file.binary())
        if file.gzipped:
            packed, stream = stream, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(packed, stream)
            stream.seek(0)
        try:
            yield pl.scan_parquet(stream)
        except pl.exceptions.PolarsError as error:
            raise InvalidInputError(f"the Parquet data cannot be read: {error}") from error


def _parquet(file: File) -> Table:
    with _scanned(file) as scan:
        schema = scan.collect_schema()
    types = schema.dtypes()

    def chunks(columns: Columns) -> Iterator[pl.DataFrame]:
        cells = {field: _as_text(pl.nth(place), types[place]) for field, place in columns.items()}
        with _scanned(file) as scan:
            # By slices, since a streaming scan reads far ahead of us.
            for first in range(0, scan.select(pl.len()).collect().item(), PARQUET_ROWS):
                rows = scan.slice(first, PARQUET_ROWS).select(**cells).collect()
                line = pl.int_range(pl.len()) + first + 1
                yield from rows.with_columns(line=line, ragged=False).iter_slices(CHUNK_ROWS)

    return Table(schema.names(), chunks)


def _as_text(value: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if isinstance(kind, pl.List | pl.Array):
        return pl.when(value.is_not_null()).then(as_json(value.cast(pl.List(pl.String))))
    if isinstance(kind, pl.Duration):
        return (value.dt.total_microseconds() / 1e6).cast(pl.String)
    if kind.is_float():
        return value.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return value.cast(pl.String).replace("", None)


def _sheets(file: File) -> dict[str, pl.DataFrame]:
    limit = MAX_WORKBOOK_MB << 20
    with file.binary() as stream:
        content = stream.read(limit + 1)
    try:
        parts = ZipFile(io.BytesIO(content)).infolist() if content.startswith(_ZIP) else []
        if max(len(content), sum(part.file_size for part in parts)) > limit:
            raise InvalidInputError(f"it unpacks to over {MAX_WORKBOOK_MB} MB; save it as CSV")
        book = fastexcel.read_excel(content)
        return {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except (fastexcel.FastExcelError, BadZipFile) as error:
        raise InvalidInputError(
            "it is a zip archive, or a damaged or locked workbook; unpack it, or save it again"
        ) from error


def _workbook(file: File, rank: Rank, wanted: str | None) -> Table:
    sheets = _sheets(file)
    if wanted is not None and wanted not in sheets:
        raise InvalidInputError(f"--sheet {wanted!r} is none of its sheets: {listed(sheets)}")
    candidates = [
        (name, line, [(cell or "").strip() for cell in row])
        for name, sheet in sheets.items()
        if wanted in (None, name)
        for line, row in enumerate(sheet.head(HEADER_SEARCH_ROWS).iter_rows(), 1)
    ]
    if not candidates:
        raise InvalidInputError("it is empty")
    name, header_line, header = max(candidates, key=lambda row: header_score(row[2], rank))
    rivals = sorted({sheet for sheet, _, row in candidates if rank(row) == rank(header) > 0})
    if len(rivals) > 1:
        raise InvalidInputError(f"choose one of its sheets with --sheet: {listed(rivals)}")

    def chunks(columns: Columns) -> Iterator[pl.DataFrame]:
        rows = sheets[name].select(
            line=pl.int_range(1, pl.len() + 1),
            ragged=False,
            filled=pl.any_horizontal(pl.all().str.strip_chars() != ""),
            **{field: pl.nth(place) for field, place in columns.items()},
        )
        body = rows.slice(header_line).filter("filled").drop("filled")
        return tidied(body, header, columns).iter_slices(CHUNK_ROWS)

    return Table(header, chunks)


def _json(file: File, report: FileReport) -> Table:
    keys: dict[str, Any] = {}
    for line, record in file.records():
        if not isinstance(record, dict):
            report.add(Outcome.REFUSED, "not a JSON object", [line])
            continue
        keys |= record
        if len(keys) > MAX_JSON_KEYS:
            raise InvalidInputError(
                f"its objects have over {MAX_JSON_KEYS} keys, so it is no table"
            )
    if not (header := list(keys)):
        raise InvalidInputError("it holds no JSON object that can be read")

    def chunks(columns: Columns) -> Iterator[pl.DataFrame]:
        records = (pair for pair in file.records() if isinstance(pair[1], dict))
        for chunk in batched(records, CHUNK_ROWS, strict=False):
            cells = {
                field: [_json_as_text(record.get(header[place])) for _, record in chunk]
                for field, place in columns.items()
            }
            yield pl.DataFrame(cells, dict.fromkeys(cells, pl.String)).with_columns(
                line=pl.Series([line for line, _ in chunk]), ragged=False
            )

    return Table(header, chunks)


def _json_as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value or None
    return msgspec.json.encode(value).decode().removesuffix(".0")


def open_with(
    path: Path,
    wanted: Vocabulary,
    chosen: Mapping[str, str],
    options: ReadOptions,
    report: FileReport,
) -> Table:
    def rank(header: Sequence[str]) -> int:
        return len(set(wanted.find(header, chosen).values()))

    return open_table(File(path, options.encoding), rank, options, report)
