"""From a declared table to the rows of a plain one."""

from collections.abc import Iterator
from functools import partial
from unicodedata import normalize

import polars as pl

from learntrace.formats.options import ReadOptions
from learntrace.formats.readers.cells import read_column
from learntrace.formats.readers.table import Columns, Table, completed
from learntrace.formats.sources.plain import FIELDS
from learntrace.formats.sources.source import Slot, Source
from learntrace.types.fields import MAX_QUESTION_ID_LENGTH
from learntrace.types.ids import shortened

ANSWERS_AT_ONCE = 200_000
MOST_OPTIONS = 12


def as_plain(
    source: Source, table: Table, columns: Columns, options: ReadOptions
) -> Iterator[pl.DataFrame]:
    """Rows of one answer each, with every field of a plain table as text."""
    slots = source.slots(table.header) if source.slots else []
    own = {
        f"{n} {field}": place
        for n, slot in enumerate(slots)
        for field, place in slot.columns.items()
    }
    for chunk in table.chunks({**columns, **own}):
        for rows in chunk.iter_slices(max(1, ANSWERS_AT_ONCE // (len(slots) or 1))):
            rows = _unfolded(rows, slots, list(columns)) if slots else rows
            rows = completed(rows, [*source.fields.names, *FIELDS.names, "text", "answer", "order"])
            rows = rows.with_columns(**source.cells())
            if options.student:
                rows = rows.with_columns(pl.col("student").fill_null(options.student))
            if source.in_quiz:
                prefix = f"{options.quiz}/" if options.quiz else ""
                named = read_column(rows, "question", partial(_question_id, prefix), pl.String())
                rows = rows.with_columns(question=named)
            yield _with_choices(rows) if rows["answer"].count() else rows


def _question_id(prefix: str, name: str) -> str:
    return shortened(prefix + " ".join(normalize("NFC", name).split()), MAX_QUESTION_ID_LENGTH)


def _unfolded(rows: pl.DataFrame, slots: list[Slot], shared: list[str]) -> pl.DataFrame:
    """A row for each slot of each row."""
    height, place = rows.height, pl.int_range(rows.height * len(slots), eager=True)
    row, slot = place // len(slots), place % len(slots)
    fields = {
        name: pl.Series([getattr(one, name) for one in slots], dtype=pl.String).gather(slot)
        for name in Slot._fields[1:]
    }
    for field in slots[0].columns:
        stacked = pl.concat([rows[f"{n} {field}"] for n in range(len(slots))], rechunk=True)
        fields[field] = stacked.gather(slot * height + row)
    return rows.select("line", "ragged", *shared)[row].with_columns(**fields)


def _with_choices(rows: pl.DataFrame) -> pl.DataFrame:
    """Answers that students share were picked from options. Others may be personal."""
    given = pl.col("answer").drop_nulls()
    are_options = given.n_unique() <= pl.min_horizontal(MOST_OPTIONS, given.len() // 2)
    return rows.with_columns(choice=pl.when(are_options.over("question")).then("answer"))
