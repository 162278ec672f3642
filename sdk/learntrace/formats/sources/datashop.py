"""DataShop's student-step and transaction exports, and the KDD Cup 2010 files.

A step is a question. Its first attempt is the answer, and asking for a hint counts as wrong.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from unicodedata import normalize

import polars as pl

from learntrace.formats.options import ReadOptions
from learntrace.formats.readers import cells
from learntrace.formats.readers.cells import missing, read_column
from learntrace.formats.readers.table import Table, Vocabulary, completed, listed, simplified
from learntrace.formats.readers.times import TimeReader
from learntrace.formats.report import FileReport
from learntrace.formats.rows import RAGGED, UNREADABLE_TIME, apply_rules, skip, with_effort
from learntrace.types import fields
from learntrace.types.errors import InvalidInputError
from learntrace.types.ids import shortened
from learntrace.types.records import UNGRADED

FIELDS = Vocabulary(
    {
        "student": "anon_student_id",
        "sample": "sample sample_name",
        "hierarchy": "problem_hierarchy",
        "problem": "problem_name",
        "step": "step_name",
        "outcome": "first_attempt correct_first_attempt outcome",
        "attempt_at_step": "attempt_at_step",
        "time": "first_transaction_time time",
        "zone": "time_zone",
        "duration_s": "step_duration_sec duration_sec",
        "hints": "hints",
    }
)
_NEEDED = ("student", "problem", "step")
_NOT_AN_ANSWER = ["study", "unknown", "ungraded"]
_WRONG = ["hint", "initial_hint", "hint_level_change", "hint_request", "error", "bug"]


def recognises(header: Sequence[str]) -> bool:
    return FIELDS.find(header, {}).keys() >= set(_NEEDED)


def read(table: Table, options: ReadOptions, report: FileReport) -> Iterator[pl.DataFrame]:
    table = table.verbatim or table  # DataShop does not escape the quotes that students type
    columns = FIELDS.require(table.header, options.columns, *_NEEDED, "outcome")
    model, places = _kc_model(table.header, options.kc_model)
    skills = {f"kc{place}": place for place in places}
    levels = _labelled(table.header, "Level")
    report.note(f"a DataShop export, with the KC model {model!r}" if model else "a DataShop export")
    times = TimeReader(table, columns, options, report)
    # Spelt as in the student-step export, so that both exports name a step alike.
    level_names = [f"{label} " + pl.col(f"level{place}") for place, label in levels.items()]
    path = [pl.col("hierarchy"), _joined(level_names, ", "), pl.col("problem"), pl.col("step")]
    short = partial(shortened, limit=fields.MAX_QUESTION_ID_LENGTH)
    for rows in table.chunks(columns | skills | {f"level{place}": place for place in levels}):
        rows = completed(rows, FIELDS.names).with_columns(
            pl.col("outcome").str.to_lowercase().replace(_WRONG, "0").replace("ok", "1"),
            question=_joined(path, " / "),
            kcs=_joined([pl.when(~missing(name)).then(name) for name in skills], "~~"),
        )
        rows = with_effort(rows, cells.decimal).with_columns(
            *times.read(rows, "time", zones=rows["zone"]),
            student_id="student",
            question_id=read_column(rows, "question", short, pl.String()),
            score=read_column(rows, "outcome", cells.score, pl.Float64()),
            skills=cells.skills_of(rows, "kcs", "~~"),
        )
        yield apply_rules(
            rows.with_columns(attempt=pl.col("written").cast(pl.String)),
            report,
            RAGGED,
            skip("an action that belongs to no step", pl.col("step").is_null()),
            skip(
                "not the first attempt at the step",
                pl.col("attempt_at_step").cast(pl.Float64, strict=False) > 1,
            ),
            skip(UNGRADED, missing("outcome") | pl.col("outcome").is_in(_NOT_AN_ANSWER)),
            UNREADABLE_TIME,
        )


def _joined(parts: list[pl.Expr], separator: str) -> pl.Expr:
    joined = pl.concat_str(pl.lit(None, pl.String), *parts, separator=separator, ignore_nulls=True)
    return joined.replace("", None)


def _labelled(header: Sequence[str], kind: str) -> dict[int, str]:
    """The label of each column that is called `kind (label)`, by its place."""
    found = (
        re.fullmatch(rf"{kind} ?\((.+)\)", normalize("NFKC", name), re.IGNORECASE)
        for name in header
    )
    return {place: match[1] for place, match in enumerate(found) if match}


def _kc_model(header: Sequence[str], wanted: str | None) -> tuple[str | None, list[int]]:
    labels = _labelled(header, "KC")
    models = list(dict.fromkeys(labels.values()))
    fitting = models
    if wanted is not None:
        alike = [model for model in models if simplified(model) == simplified(wanted)]
        fitting = [wanted] if wanted in models else alike
    elif not models:
        return None, []
    if len(fitting) != 1:
        raise InvalidInputError(f"choose its KC model with --kc-model: {listed(models)}")
    return fitting[0], [place for place, label in labels.items() if label == fitting[0]]
