"""Moodle's quiz grades report: a row for each attempt, and a column for each question slot."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from learntrace.formats.options import ReadOptions
from learntrace.formats.readers import cells
from learntrace.formats.readers.cells import read_column
from learntrace.formats.readers.table import Table, Vocabulary, completed
from learntrace.formats.readers.times import TimeReader, no_time
from learntrace.formats.report import FileReport
from learntrace.formats.rows import RAGGED, UNREADABLE_TIME, apply_rules, skip
from learntrace.types.errors import InvalidInputError
from learntrace.types.records import UNGRADED, name_tag

FIELDS = Vocabulary(
    {
        "student": "email_address email adresse_de_courriel adresse_mail e_mail_adresse "
        "dirección_de_correo endereço_de_email indirizzo_email e_mailadres username id_number",
        "started": "started started_on",
        "time": "completed",
        "duration": "duration time_taken",
    }
)
# "Grade/10.00" and "Q. 3 /1.00", in any language.
_TOTAL = re.compile(r"[^\d/]+/\s*[0-9]+([.,][0-9]+)?")
_SLOT = re.compile(r"[^\d/]{1,12}([0-9]{1,4})\s*/\s*([0-9]+(?:[.,][0-9]+)?)")


def recognises(header: Sequence[str]) -> bool:
    return any(map(_TOTAL.fullmatch, header)) and (
        any(map(_SLOT.fullmatch, header)) or "time" in FIELDS.find(header, {})
    )


def read(table: Table, options: ReadOptions, report: FileReport) -> Iterator[pl.DataFrame]:
    slots = {
        place: slot for place, name in enumerate(table.header) if (slot := _SLOT.fullmatch(name))
    }
    if not slots:
        raise InvalidInputError(
            "this Moodle report has no marks for each question; download the quiz's Grades "
            "report, not Responses, with 'Marks for each question' set to Yes"
        )
    if not options.quiz:
        raise InvalidInputError("a Moodle grades report does not name its quiz; give --quiz ID")
    columns = _columns(table.header, options)
    report.note("a Moodle grades report; each slot counts as one question, even a random one")
    times = TimeReader(table, columns, options, report)
    for rows in table.chunks(
        columns | {f"slot{place}": place for place in slots} | {"one": 0, "other": 1}
    ):
        rows = rows.with_columns(name=pl.concat_str("one", "other", separator=" "))
        rows = completed(rows, FIELDS.names).with_columns(
            *times.read(rows, "time"),
            position=times.read(rows, "started")["written"],
            student_id="student",
            name_tag=read_column(rows, "name", name_tag, pl.Int32()),
        )
        # An attempt has no id, and two may start and end in the same minutes.
        length = pl.col("duration").str.replace_all("[^0-9]", "")
        attempt = pl.concat_str("position", "written", length, separator="/", ignore_nulls=True)
        rows = apply_rules(
            rows.with_columns(attempt=attempt),
            report,
            RAGGED,
            skip("an unfinished attempt, or a row of averages", no_time("time")),
            UNREADABLE_TIME,
        ).filter(~pl.col("dropped"))
        answers = pl.concat(
            _answers(rows, f"slot{place}", f"{options.quiz}/{int(slot[1])}", cells.decimal(slot[2]))
            for place, slot in sorted(slots.items(), key=lambda pair: int(pair[1][1]))
        )
        answers = answers.sort("line", maintain_order=True)
        yield apply_rules(answers, report, skip(UNGRADED, pl.col("score").is_null()))


def _columns(header: Sequence[str], options: ReadOptions) -> dict[str, int]:
    columns = FIELDS.require(header, options.columns, "student")
    # In every language these three stand just before the total.
    total = next((place for place, name in enumerate(header) if _TOTAL.fullmatch(name)), 0)
    if total >= 4 and "time" not in columns:
        return {"started": total - 3, "time": total - 2, "duration": total - 1} | columns
    return FIELDS.require(header, options.columns, "time", "started")


def _answers(
    rows: pl.DataFrame, slot: str, question_id: str, full_marks: float | None
) -> pl.DataFrame:
    marks = read_column(rows, slot, cells.decimal, pl.Float64())
    # Penalties and certainty-based marking give marks outside the range.
    score = (marks / full_marks).clip(0, 1) if full_marks else pl.lit(None, pl.Float64)
    return rows.select(
        "line", "student_id", "occurred_at", "attempt", "position", "name_tag"
    ).with_columns(export_of=pl.lit("moodle"), question_id=pl.lit(question_id), score=score)
