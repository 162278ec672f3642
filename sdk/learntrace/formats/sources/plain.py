"""A table with one answer in each row."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import polars as pl

from learntrace.formats.options import ReadOptions
from learntrace.formats.readers import cells
from learntrace.formats.readers.cells import missing, read_column
from learntrace.formats.readers.table import Columns, Table, Vocabulary, completed, listed
from learntrace.formats.readers.times import TimeReader
from learntrace.formats.report import FileReport
from learntrace.formats.rows import (
    RAGGED,
    UNREADABLE_TIME,
    amend,
    apply_rules,
    refuse,
    skip,
    with_effort,
)
from learntrace.types.errors import InvalidInputError
from learntrace.types.records import UNGRADED

QUESTION_NAMES = (
    "question_id problem_id item_id exercise_id task_id qid content_id "
    "question problem item exercise problem_name question_name"
)
SKILL_NAMES = (
    "skills skill_ids skill_id skill skill_name skill_names kcs kc kc_id "
    "knowledge_components knowledge_component concepts concept_id concept tags topics topic"
)
FIELDS = Vocabulary(
    {
        "student": "student_id user_id learner_id anon_student_id pupil_id uid student user "
        "learner pupil username email email_address",
        "question": QUESTION_NAMES,
        "correct": "correct is_correct correctness answered_correctly was_correct success "
        "outcome result",
        "score": "score points points_earned mark marks grade raw_score",
        "max_score": "max_score max_points points_possible max_mark max_marks max_grade out_of "
        "maximum max",
        "skills": SKILL_NAMES,
        "time": "occurred_at timestamp answered_at submitted_at date_answered datetime "
        "completed_at created_at time_created start_time ts time",
        "date": "date",
        "duration_s": "duration_s duration_sec duration_seconds time_taken_s duration",
        "duration_ms": "duration_ms response_time_ms ms_first_response",
        "hints": "hints hint_count hints_used",
        "event_id": "event_id",
        "choice": "choice chosen_option selected_option selected_answer user_answer answer_value",
    }
)
_NEEDED = ("student", "question", "correct|score")


def rank(header: Sequence[str], options: ReadOptions) -> int:
    found = FIELDS.find(header, options.columns).keys()
    return sum(not found.isdisjoint(choice.split("|")) for choice in _NEEDED)


def read(table: Table, options: ReadOptions, report: FileReport) -> Iterator[pl.DataFrame]:
    columns = _columns(table, options, report)
    times = TimeReader(table, columns, options, report)
    number = partial(cells.number, mark=options.decimal_mark, semicolons=table.semicolons)
    for rows in table.chunks(columns):
        rows = completed(rows, FIELDS.names)
        rows = rows.with_columns(time=_whole_time(), mark=pl.coalesce("score", "correct"))
        if ";" not in options.skill_separator and rows["skills"].str.contains(";").any():
            report.note("; is read as part of a skill's name; --skill-separator ';' splits at it")
        rows = with_effort(rows, number)
        rows = _with_score(rows, columns, options, number).with_columns(
            *times.read(rows, "time"),
            student_id="student",
            question_id="question",
            skills=cells.skills_of(rows, "skills", options.skill_separator),
        )
        untimed = pl.col("occurred_at").is_null()
        yield apply_rules(
            rows.with_columns(attempt=pl.col("written").cast(pl.String)),
            report,
            RAGGED,
            skip(UNGRADED, missing("mark") | (pl.col("full_marks") == 0)),
            refuse("full marks are missing or cannot be read", pl.col("full_marks").is_null()),
            UNREADABLE_TIME,
            amend(
                "taken without a time, so it counts before the student's timed answers",
                untimed & ("time" in columns or "date" in columns),
            ),
        )


def _columns(table: Table, options: ReadOptions, report: FileReport) -> Columns:
    columns = FIELDS.require(table.header, options.columns, *_NEEDED)
    if "score" in columns and "correct" in columns:
        # Without full marks, a score beside `correct` may be on any scale, or a running total.
        scaled = "max_score" in columns or options.max_score or "score" in options.columns
        del columns["correct" if scaled and "correct" not in options.columns else "score"]
    if "score" not in columns:
        columns.pop("max_score", None)
    used = (f"{field}={table.header[place]}" for field, place in columns.items())
    report.note(f"a table of answers, with {', '.join(used)}")
    unused = [name for place, name in enumerate(table.header) if place not in columns.values()]
    timelike = [name for name in unused if re.search("time|date|when|_at$", name, re.IGNORECASE)]
    if timelike and columns.keys().isdisjoint(("time", "date")) and "time" not in options.columns:
        report.note(
            f"rows count in their order; if {listed(timelike)} has times, give --column time=..."
        )
    return columns


def _whole_time() -> pl.Expr:
    """The time, joined to the date where the two have a column each."""
    date = pl.col("date").str.strip_suffix(" 00:00:00")
    time = pl.col("time").str.replace(r"^1899-12-3[01] ", "")
    return (
        pl.when(pl.col("date").is_null())
        .then("time")
        .when(time.str.contains(r"^[0-9]{1,2}:[0-9]{2}"))
        .then(date + " " + time)
        .when(missing("time") | time.str.contains(r"^[0-9]{1,7}([.,][0-9]+)?$"))
        .then("date")
        .otherwise("time")
    )


def _with_score(
    rows: pl.DataFrame,
    columns: Columns,
    options: ReadOptions,
    number: Callable[[str], float | None],
) -> pl.DataFrame:
    """Adds `score` and `full_marks`. Words and percentages are a share of full marks already."""
    share = read_column(rows, "mark", cells.score, pl.Float64())
    if "max_score" not in columns and options.max_score is None:
        over = rows.filter(share > 1)
        if "score" in columns and over.height:
            raise InvalidInputError(
                f"line {over['line'][0]}: the score {over['mark'][0]!r} is above 1, and no column "
                "has the full marks; give --max-score, or --column max_score=HEADER"
            )
        return rows.with_columns(score=share, full_marks=1.0)
    full_marks = read_column(rows, "max_score", number, pl.Float64())
    if options.max_score is not None:
        full_marks = full_marks.fill_null(options.max_score)
    points = read_column(rows, "mark", number, pl.Float64())
    return rows.with_columns(
        score=pl.when(points.is_null()).then(share).otherwise(points / full_marks),
        full_marks=pl.when(full_marks >= 0).then(full_marks),
    )
