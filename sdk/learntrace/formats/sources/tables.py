"""Reads any table that a `Source` declares."""

import re
from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

from learntrace.formats.options import Dates, ReadOptions
from learntrace.formats.readers import cells
from learntrace.formats.readers.cells import missing, read_column
from learntrace.formats.readers.table import Columns, Table, listed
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
from learntrace.formats.sources.plain import PLAIN
from learntrace.formats.sources.source import Source
from learntrace.formats.sources.unfolding import as_plain
from learntrace.types.errors import InvalidInputError
from learntrace.types.records import UNGRADED, Description, Descriptions, plain_text


def read(
    source: Source, table: Table, options: ReadOptions, report: FileReport, questions: Descriptions
) -> Iterator[pl.DataFrame]:
    columns = _columns(source, table, options, report)
    times = TimeReader(table, columns, options, report)
    number = partial(cells.number, mark=options.decimal_mark, semicolons=table.semicolons)
    is_timed = bool(columns.keys() & {"time", "date"}) and options.dates is not Dates.ELAPSED
    chunks = partial(as_plain, source, table, columns, options)
    best = _best_marks(chunks(), report) if source.best_is_full and not options.max_score else None
    for rows in chunks():
        if best:
            rows = rows.with_columns(max_score=pl.col("question").replace_strict(best, default="1"))
        rows = cells.plain_ids(rows, ("student", "question", "skills"), options.ids)
        rows = rows.with_columns(time=_whole_time(), mark=pl.coalesce("score", "correct"))
        rows = _with_score(with_effort(rows, number), columns, options, number, table.semicolons)
        rows = rows.with_columns(
            *times.read(rows, "time"),
            student_id="student",
            question_id="question",
            skills=cells.skills_of(rows, "skills", options.skill_separator),
            position=read_column(rows, "order", cells.count, pl.Float64()).cast(
                pl.Int64, strict=False
            ),
        )
        if options.dates is Dates.ELAPSED:
            rows = rows.with_columns(position="written")
        rows = apply_rules(
            rows.with_columns(attempt=pl.coalesce(pl.col("written").cast(pl.String), "order")),
            report,
            RAGGED,
            *source.rules,
            skip(UNGRADED, missing("mark") | (pl.col("full_marks") == 0)),
            refuse("full marks are missing or cannot be read", pl.col("full_marks").is_null()),
            UNREADABLE_TIME,
            amend(
                "taken without a time, so it counts before the student's timed answers",
                pl.col("occurred_at").is_null() & is_timed,
            ),
        )
        described = rows.filter(~pl.col("dropped")).select("question", "text").drop_nulls()
        for question, text in described.unique(maintain_order=True).rows():
            questions.setdefault(question, Description(plain_text(text)))
        yield rows


def _best_marks(chunks: Iterator[pl.DataFrame], report: FileReport) -> dict[str, str]:
    report.note(
        "it names no full marks, so each question's best mark counts as that; or give --max-score"
    )
    marks = (
        rows.select("question", mark=read_column(rows, "score", cells.decimal, pl.Float64()))
        for rows in (rows.drop_nulls("student") for rows in chunks)  # not a row of totals
    )
    empty = pl.DataFrame(schema={"question": pl.String, "mark": pl.Float64})
    best = pl.concat([empty, *marks]).filter(pl.col("mark") > 0).group_by("question").max()
    return {question: f"{mark:.4f}" for question, mark in best.rows()}


def _columns(source: Source, table: Table, options: ReadOptions, report: FileReport) -> Columns:
    needs = [one for one in source.needs if one != "student" or not options.student]
    columns = source.fields.require(table.header, options.columns, *needs)
    if "student" not in columns and not options.student:
        raise InvalidInputError(f"it is {source.name} that names no student; give --student ID")
    if source is not PLAIN:
        slots = source.slots(table.header) if source.slots else []
        names = listed(slot.question or "" for slot in slots)
        report.note(f"{source.name}, with the questions {names}" if names else source.name)
        return columns
    if "score" in columns and "correct" in columns:
        # Without full marks, a score beside `correct` may be on any scale, or a running total.
        scaled = "max_score" in columns or options.max_score or "score" in options.columns
        del columns["correct" if scaled and "correct" not in options.columns else "score"]
    if "score" not in columns:
        columns.pop("max_score", None)
    used = (f"{field}={table.header[place]}" for field, place in columns.items())
    report.note(f"{source.name}, with {', '.join(used)}")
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
    semicolons: bool,
) -> pl.DataFrame:
    """Adds `score` and `full_marks`. Words and percentages are a share of full marks already."""
    share = read_column(rows, "mark", cells.score, pl.Float64())
    full_marks = read_column(rows, "max_score", number, pl.Float64())
    if options.max_score is not None:
        full_marks = full_marks.fill_null(options.max_score)
    elif "max_score" not in columns:
        over = rows.filter(share > 1, full_marks.is_null(), pl.col("score").is_not_null())
        if over.height:
            raise InvalidInputError(
                f"line {over['line'][0]}: the score {over['mark'][0]!r} is above 1, and no column "
                "has the full marks; give --max-score, or --column max_score=HEADER"
            )
        if not full_marks.count():
            return rows.with_columns(score=share, full_marks=1.0)
        full_marks = full_marks.fill_null(1.0)
    if not options.decimal_mark and not semicolons and (full_marks >= 1000).any():
        unclear = rows.filter(
            full_marks >= 1000, pl.col("mark").str.contains(f"^{cells.ONE_GROUP.pattern}$")
        )
        cells.stop_at_first(unclear, "mark", cells.DECIMALS_OR_THOUSANDS)
    points = read_column(rows, "mark", number, pl.Float64())
    return rows.with_columns(
        score=pl.when(points.is_null()).then(share).otherwise(points / full_marks),
        full_marks=pl.when(full_marks >= 0).then(full_marks),
    )
