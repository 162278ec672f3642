"""ASSISTments' research exports, which repeat an answer for each of its skills."""

from collections.abc import Iterator, Sequence

import polars as pl

from learntrace.formats.options import Ids, ReadOptions
from learntrace.formats.readers import cells
from learntrace.formats.readers.cells import missing, read_column
from learntrace.formats.readers.table import Table, Vocabulary, completed
from learntrace.formats.readers.times import TimeReader
from learntrace.formats.report import FileReport
from learntrace.formats.rows import RAGGED, UNREADABLE_TIME, apply_rules, refuse, skip, with_effort
from learntrace.types.records import UNGRADED

FIELDS = Vocabulary(
    {
        "order": "order_id problem_log_id",
        "student": "user_id",
        "question": "problem_id",
        "correct": "correct",
        "original": "original",
        "skills": "skill_id list_skill_ids skill_name skill",
        "time": "start_time",
        "duration_ms": "ms_first_response",
        "hints": "hint_count",
    }
)
_NEEDED = ("order", "student", "question", "correct")


def recognises(header: Sequence[str]) -> bool:
    return FIELDS.find(header, {}).keys() >= set(_NEEDED)


def read(table: Table, options: ReadOptions, report: FileReport) -> Iterator[pl.DataFrame]:
    columns = FIELDS.require(table.header, options.columns, *_NEEDED)
    report.note("an ASSISTments export")
    separator = options.skill_separator or "|"
    times = TimeReader(table, columns, options, report)
    for rows in table.chunks(columns):
        # Its ids are numbers, which pandas saves as 13.0 in a column that has gaps.
        rows = completed(rows, FIELDS.names)
        rows = cells.plain_ids(rows, ("student", "question", "skills"), Ids.WHOLE)
        # The collapsed releases join skill ids as 1_13 or 1;13.
        joined = pl.col("skills").str.contains(r"^[0-9_;]+$")
        split = pl.col("skills").str.replace_all("[_;]", separator)
        rows = rows.with_columns(skills=pl.when(joined).then(split).otherwise("skills"))
        order = read_column(rows, "order", cells.count, pl.Float64()).cast(pl.Int64, strict=False)
        rows = with_effort(rows, cells.count).with_columns(
            *times.read(rows, "time"),
            student_id="student",
            question_id="question",
            score=read_column(rows, "correct", cells.score, pl.Float64()),
            scaffold=read_column(rows, "original", cells.score, pl.Float64()) == 0,
            skills=cells.skills_of(rows, "skills", separator),
            position=order,
            event_id=pl.lit("assistments:") + order.cast(pl.String),
        )
        yield apply_rules(
            rows,
            report,
            RAGGED,
            skip("a scaffolding step, not an original problem", pl.col("scaffold")),
            skip(UNGRADED, missing("correct")),
            refuse("the order id is no whole number", pl.col("position").is_null()),
            UNREADABLE_TIME,
        )
