"""CSV and its kin. The csv module splits them, as it alone tells the line that a row is on."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import batched, islice
from typing import Any

import polars as pl

from learntrace.formats.readers.files import WRONG_ENCODING, File
from learntrace.formats.readers.table import (
    CHUNK_ROWS,
    HEADER_SEARCH_ROWS,
    Columns,
    Rank,
    Table,
    header_score,
    tidied,
)
from learntrace.formats.writing import unmarked
from learntrace.types.errors import InvalidInputError

MOST_HEAD_LINES = 2000  # a header of questions' texts may take many


def open_delimited(file: File, rank: Rank) -> Table:
    head = list(islice(file.lines(), MOST_HEAD_LINES))
    layouts = [
        _Layout(file, separator, number + lines, cells)
        for number, line in enumerate(head[:HEADER_SEARCH_ROWS])
        for separator in ",;\t|"
        if line.strip()
        for lines, cells in _rows_at(head[number:], separator)
    ]
    if not layouts:
        raise InvalidInputError("it is empty")
    best = max(layouts, key=lambda layout: header_score(layout.header, rank))
    if "\0" in head[0] or (
        not rank(best.header) and "\ufffd" in "".join(head[:HEADER_SEARCH_ROWS])
    ):
        raise InvalidInputError(f"it is no table, or {WRONG_ENCODING}")
    verbatim = Table(best.header, replace(best, quoted=False).chunks)
    tabs, semicolons = best.separator == "\t", best.separator == ";"
    return Table(best.header, best.chunks, semicolons, verbatim if tabs else None)


def _rows_at(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """The first row and how many lines it takes: with breaks inside its quotes, then without."""
    for some, strict in ((lines, True), (lines[:1], False)):
        reader = csv.reader(some, delimiter=separator, skipinitialspace=True, strict=strict)
        with suppress(csv.Error):
            row = next(reader)
            yield reader.line_num, [cell.strip().lstrip("\ufeff") for cell in row]
            return


@dataclass(frozen=True)
class _Layout:
    file: File
    separator: str
    header_line: int
    header: list[str]
    quoted: bool = True

    def chunks(self, columns: Columns) -> Iterator[pl.DataFrame]:
        places = {"line": -2, "ragged": -1, **columns}
        for chunk in batched(self._rows(), CHUNK_ROWS, strict=False):
            frame = pl.DataFrame(
                {field: [row[place] for row in chunk] for field, place in places.items()},
                schema={"line": pl.Int64, "ragged": pl.Boolean} | dict.fromkeys(columns, pl.String),
            )
            if not self.quoted:
                frame = frame.with_columns(map(_unquoted, columns))
            yield tidied(frame, self.header, columns).with_columns(
                _unprotected(frame[field]) for field in columns
            )

    def _rows(self) -> Iterator[list[Any]]:
        """Each row's cells, then its line, and whether its cells may be out of place."""
        reader = csv.reader(
            islice(self.file.lines(), self.header_line, None),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        width, usual_width = len(self.header), 0
        line = first = self.header_line + 1
        while True:
            try:
                row: list[Any] = next(reader)
                # Some programs end every row, though not the header, with a separator.
                ragged = len(row) > width and (usual_width not in (0, len(row)) or any(row[width:]))
            except StopIteration:
                return
            except csv.Error as error:
                if "field limit" in str(error):
                    raise InvalidInputError(
                        f"line {line}: a cell is over {csv.field_size_limit():,} characters; "
                        'look for a quote (") that is not closed'
                    ) from error
                row, ragged = [], True
            following = first + reader.line_num
            if following > line + 1 and (ragged or len(row) < width):
                raise InvalidInputError(
                    f'line {line}: a quote (") is not closed, and swallows later rows; mend it'
                )
            if (ragged or any(row)) and not (row and row[0] == "```" and not any(row[1:])):
                usual_width = usual_width or len(row)
                if len(row) < width:
                    row += [""] * (width - len(row))
                row += line, ragged
                yield row
            line = following


def _unquoted(field: str) -> pl.Expr:
    """Without the quotes that a spreadsheet puts around a whole cell."""
    inside = pl.col(field).str.extract(r'^"((?:[^"]|"")*)"$').str.replace_all('""', '"')
    return inside.fill_null(pl.col(field))


def _unprotected(cells: pl.Series) -> pl.Expr:
    """Without the marks that keep a spreadsheet from reading text as a formula or a number."""
    cell = pl.col(cells.name)
    if not cells.str.contains_any(["'", '="']).any():
        return cell
    return unmarked(cell.str.replace(r'^="([^"]*)"$', "${1}"))
