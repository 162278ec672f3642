"""What every kind of table offers, and how its columns are found."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from learntrace.types.errors import InvalidInputError

CHUNK_ROWS = 25_000
HEADER_SEARCH_ROWS = 50

type Columns = Mapping[str, int]
"""Fields, and the place of each in the header."""

type Rank = Callable[[Sequence[str]], int]
"""How much a row looks like the header that is wanted. 0 is not at all."""


@dataclass(frozen=True)
class Table:
    """`chunks` may be called again. It gives `line`, `ragged`, and each field as text or null."""

    header: Sequence[str]
    chunks: Callable[[Columns], Iterator[pl.DataFrame]]
    semicolons: bool = False
    # Tab-separated text, read with each line as one row whatever quotes it holds.
    verbatim: Table | None = None


def simplified(name: str) -> str:
    """`Student ID`, `student_id` and `studentId` are one name."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Vocabulary:
    """The headers under which each field may stand, the likeliest first."""

    names: Mapping[str, str]

    def find(self, header: Sequence[str], chosen: Mapping[str, str]) -> dict[str, int]:
        """The fields that the header has. `chosen` is the user's `--column`."""
        cells = [simplified(cell) for cell in header]
        claimed = {simplified(name) for name in chosen.values()}
        found = {}
        for field, usual in self.names.items():
            if field in chosen:
                names = [simplified(chosen[field])] if chosen[field] else []
            else:
                names = [name for name in map(simplified, usual.split()) if name not in claimed]
            if (name := next((name for name in names if name in cells), None)) is not None:
                found[field] = cells.index(name)
        return found

    def require(
        self, header: Sequence[str], chosen: Mapping[str, str], *needed: str
    ) -> dict[str, int]:
        """Like `find`, but explains what is missing. `a|b` needs one of the two fields."""
        found = self.find(header, chosen)
        has = f"The header has: {listed(header)}"
        for field, name in chosen.items():
            if field not in self.names:
                raise InvalidInputError(
                    f"--column {field}=... names no field of this file: {', '.join(self.names)}"
                )
            if name and field not in found:
                raise InvalidInputError(f"--column {field}={name} names no column. {has}")
        for fields in (choice.split("|") for choice in needed):
            if found.keys().isdisjoint(fields):
                raise InvalidInputError(
                    f"no {' or '.join(fields)} column was found; "
                    f"name it with --column {fields[0]}=HEADER. {has}"
                )
        cells = [simplified(cell) for cell in header]
        for place in found.values():
            if cells.count(cells[place]) > 1:
                raise InvalidInputError(f"two columns are called {header[place]!r}; rename one")
        return found


def completed(rows: pl.DataFrame, fields: Iterable[str]) -> pl.DataFrame:
    """The rows, with nulls for the fields that the table lacks."""
    absent = [field for field in dict.fromkeys(fields) if field not in rows.columns]
    return rows.with_columns(pl.lit(None, pl.String).alias(field) for field in absent)


def listed(names: Iterable[str]) -> str:
    shown = [repr(name[:60]) for name in names if name]
    return ", ".join(shown[:60]) + (", ..." if len(shown) > 60 else "")


def header_score(row: Sequence[str], rank: Rank) -> tuple[int, int]:
    """Sorts candidates for the header. If none is known, the fullest serves in messages."""
    known = rank(row)
    return known, 0 if known else sum(map(bool, row))


def tidied(rows: pl.DataFrame, table_header: Sequence[str], columns: Columns) -> pl.DataFrame:
    """Cells that people typed: without padding, and without the header where it is repeated."""
    cells = [pl.col(field).str.strip_chars(" \t\r\n\u00a0\ufeff") for field in columns]
    is_header = [pl.col(field) == table_header[place] for field, place in columns.items()]
    return rows.with_columns(pl.when(cell != "").then(cell) for cell in cells).filter(
        ~pl.all_horizontal(is_header).fill_null(False)
    )
