"""The one shape that every source gives its answers, and the checks that all of them pass."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from learntrace.formats.readers.cells import missing, read_column, require_decoded, seconds
from learntrace.formats.readers.table import completed
from learntrace.formats.readers.times import no_time
from learntrace.formats.report import FileReport, Outcome
from learntrace.process import clock
from learntrace.types import fields
from learntrace.types.inputs import MAX_AHEAD
from learntrace.types.records import BAD_YEAR

RESPONSE = pl.Schema(
    {
        "student_id": pl.String(),
        "question_id": pl.String(),
        "score": pl.Float64(),
        "skills": pl.List(pl.String),
        "occurred_at": pl.Datetime("us", "UTC"),
        "duration_s": pl.Float64(),
        "hints": pl.Int64(),
        "choice": pl.String(),
    }
)
_ROW = pl.Schema(
    {
        **RESPONSE,
        "line": pl.Int64(),
        # The source's own id for the answer. Rows that share it are one answer.
        "event_id": pl.String(),
        # Without such an id: what marks the attempt. Rows that share it are repeated attempts.
        "attempt": pl.String(),
        # A file may hold the same attempt once in each of several samples.
        "sample": pl.String(),
        # Orders answers whose times tie, before the order of the rows does.
        "position": pl.Int64(),
        # An xAPI statement, which may be voided but never changed.
        "statement": pl.Boolean(),
        "revises": pl.Boolean(),  # unless it says so
        "course": pl.String(),
        "name_tag": pl.Int32(),  # by which a Moodle report and its statements meet
        # Which LMS's export this is, where the same answer may have been sent live.
        "export_of": pl.String(),
        # A skipped or refused row keeps its place, so that mending it moves no other row's id.
        "dropped": pl.Boolean(),
    }
)


class Rule(NamedTuple):
    outcome: Outcome
    reason: str
    applies: pl.Expr


def skip(reason: str, applies: pl.Expr) -> Rule:
    return Rule(Outcome.SKIPPED, reason, applies)


def refuse(reason: str, applies: pl.Expr) -> Rule:
    return Rule(Outcome.REFUSED, reason, applies)


def amend(reason: str, applies: pl.Expr) -> Rule:
    return Rule(Outcome.AMENDED, reason, applies)


RAGGED = refuse("more cells than the header has, or a stray quote", pl.col("ragged"))
UNREADABLE_TIME = refuse(
    "the time cannot be read; write it like 2024-01-31T09:30:00+01:00",
    pl.col("written").is_null() & ~no_time("time"),
)
SKILL_RULES = (
    refuse(f"over {fields.MAX_SKILLS} skills", pl.col("skills").list.len() > fields.MAX_SKILLS),
    refuse("a skill holds a NUL", pl.col("skills").list.join("").str.contains("\0")),
)


def text_rules(column: str, name: str, limit: int) -> list[Rule]:
    return [
        refuse(f"the {name} is over {limit} characters", pl.col(column).str.len_chars() > limit),
        refuse(f"the {name} holds a NUL", pl.col(column).str.contains("\0", literal=True)),
    ]


def with_effort(rows: pl.DataFrame, number: Callable[[str], float | None]) -> pl.DataFrame:
    """Reads whichever of the cells `duration_s`, `duration_ms` and `hints` the rows have."""
    rows = completed(rows, ["duration_s", "duration_ms", "hints"])
    duration = read_column(rows, "duration_s", lambda text: seconds(text, number), pl.Float64())
    duration = duration.fill_null(read_column(rows, "duration_ms", number, pl.Float64()) / 1000)
    count = read_column(rows, "hints", number, pl.Float64())
    hints = pl.when(count % 1 == 0).then(count.clip(-1, 1e9))
    return rows.with_columns(
        duration_s=duration,
        hints=hints,
        duration_lost=~(missing("duration_s") & missing("duration_ms")) & duration.is_null(),
        hints_lost=~missing("hints") & hints.is_null(),
    )


def apply_rules(rows: pl.DataFrame, report: FileReport, *rules: Rule) -> pl.DataFrame:
    """Reports each row under the first rule that drops it, and sets `dropped`."""
    dropped = rows.get_column("dropped", default=pl.repeat(False, rows.height, eager=True))
    verdicts = rows.select(rule.applies.alias(str(index)) for index, rule in enumerate(rules))
    for rule, verdict in zip(rules, verdicts, strict=True):
        if verdict.any() and (hit := verdict.fill_null(False) & ~dropped).any():
            report.add(rule.outcome, rule.reason, rows["line"].filter(hit).to_list())
            if rule.outcome is not Outcome.AMENDED:
                dropped |= hit
    return rows.with_columns(dropped=dropped)


def checked(rows: pl.DataFrame, report: FileReport) -> pl.DataFrame:
    """A source's rows in the common shape, held to the limits in `fields`."""
    if "hints_lost" in rows.columns:  # from `with_effort`; a faulty value never costs the answer
        lost = (
            amend(f"taken without its {name}, which cannot be read", pl.col(f"{name}_lost"))
            for name in ("duration", "hints")
        )
        rows = apply_rules(rows, report, *lost)
    rows = rows.select(
        (pl.col(name) if name in rows.columns else pl.lit(None)).cast(kind).alias(name)
        for name, kind in _ROW.items()
    ).with_columns(pl.col("skills").fill_null([]), pl.col(pl.Boolean).fill_null(False))
    require_decoded(rows.filter(~pl.col("dropped")), "student_id", "question_id")
    usable_duration = pl.col("duration_s").is_between(0, fields.MAX_DURATION_S)
    usable_hints = pl.col("hints").is_between(0, fields.MAX_HINTS)
    usable_choice = pl.col("choice").str.contains(rf"^[^\x00]{{1,{fields.MAX_ID_LENGTH}}}$")
    in_time = pl.col("occurred_at").is_between(fields.EARLIEST, fields.LATEST, closed="left")
    rows = apply_rules(
        rows,
        report,
        refuse("no student", pl.col("student_id").is_null()),
        refuse("no question", pl.col("question_id").is_null()),
        *text_rules("student_id", "student id", fields.MAX_ID_LENGTH),
        *text_rules("question_id", "question id", fields.MAX_QUESTION_ID_LENGTH),
        *text_rules("course", "course", fields.MAX_ID_LENGTH),
        *text_rules("event_id", "event id", fields.MAX_ID_LENGTH),
        refuse("the mark cannot be read", pl.col("score").is_null()),
        refuse("the mark is below 0 or above full marks", ~pl.col("score").is_between(0, 1)),
        refuse(BAD_YEAR, ~in_time),
        *SKILL_RULES,
        amend(
            "taken as answered now, since its time is more than a day ahead",
            pl.col("occurred_at") > clock.now() + MAX_AHEAD,
        ),
        amend("taken without its duration, which is out of range", ~usable_duration),
        amend("taken without its hints, which are out of range", ~usable_hints),
        amend("taken without its choice, which is too long or holds a NUL", ~usable_choice),
    )
    return rows.drop_nulls(["student_id", "question_id"]).with_columns(
        pl.when(usable_duration).then("duration_s"),
        pl.when(usable_hints).then("hints"),
        pl.when(usable_choice).then("choice"),
    )
