"""A file that puts students in groups, such as classes or languages."""

from pathlib import Path

import polars as pl

from learntrace.formats.options import ReadOptions
from learntrace.formats.readers import cells
from learntrace.formats.readers.opening import open_with
from learntrace.formats.readers.table import Vocabulary
from learntrace.formats.reading import errors_naming
from learntrace.formats.report import FileReport, Report
from learntrace.formats.sources import plain
from learntrace.types.errors import InvalidInputError

FIELDS = Vocabulary(
    {
        "student": plain.FIELDS.names["student"],
        "group": "group group_id class class_id cohort section",
    }
)


def read_groups(path: Path, options: ReadOptions) -> pl.DataFrame:
    """`student_id` and `group`. A student may be in several."""
    with errors_naming(path):
        table = open_with(path, FIELDS, options.columns, options, FileReport(Report(), str(path)))
        columns = FIELDS.require(table.header, options.columns, "student", "group")
        if not (chunks := list(table.chunks(columns))):
            raise InvalidInputError("it has no students")
        rows = pl.concat(chunks)
        cells.require_decoded(rows, *columns)
        if len(ragged := rows.filter("ragged")):
            raise InvalidInputError(f"line {ragged['line'][0]} does not fit the header")
        rows = cells.plain_ids(rows, ["student"], options.ids)
        name = pl.col("group").str.normalize().str.replace_all(r"\s+", " ")
        rows = rows.select(student_id="student", group=name)
        if (groups := rows.drop_nulls().unique()).is_empty():
            raise InvalidInputError("it puts no student in a group")
        return groups
