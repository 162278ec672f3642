"""Question files: skills, whether a question is retired, and its texts."""

import logging
import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from learntrace.formats.options import ReadOptions
from learntrace.formats.readers import cells
from learntrace.formats.readers.opening import open_with
from learntrace.formats.readers.table import Vocabulary, completed, listed, simplified
from learntrace.formats.reading import errors_naming
from learntrace.formats.report import FileReport, Report
from learntrace.formats.rows import RAGGED, SKILL_RULES, apply_rules, refuse, text_rules
from learntrace.formats.sources.plain import QUESTION_NAMES, SKILL_NAMES
from learntrace.formats.writing import as_json
from learntrace.types import fields
from learntrace.types.errors import InvalidInputError
from learntrace.types.ids import shortened
from learntrace.types.inputs import MAX_OPTIONS, MAX_TEXT_LENGTH, Question, Skill
from learntrace.types.records import plain_text

_log = logging.getLogger(__name__)

_TEXTS = {
    "text": "text question_text prompt stem body question",
    "choices": "choices options",
    "answer": "answer correct_answer",
    "skill_text": "skill_text skill_name construct_name",
    "skill_description": "skill_description subject_name",
    "explanation": "explanation solution",
    "hint": "hint",
    "misconception": "misconception misconceptions misconception_text misconception_name",
}
FIELDS = Vocabulary(
    {
        "question": QUESTION_NAMES.replace(" question ", " id question "),
        "skills": f"{SKILL_NAMES} construct_id outcomes outcome category",
        "retired": "retired is_retired",
        "same_as": "same_as",
        **_TEXTS,
    }
)
_EEDI_MAPPING = Vocabulary({"id": "misconception_id", "name": "misconception_name"})


def read_questions(path: str | PathLike[str], options: ReadOptions | None = None) -> pl.DataFrame:
    """A row for each question: question_id, skills, retired, text, choices, answer, skill_text,
    skill_description, explanation, hint and misconception. What the file lacks is null, or for
    skills, empty. A question that has several rows gets the skills of all.
    """
    report = Report()
    questions = _read(path, options or ReadOptions(), report).drop("same_as")
    if report.problems:
        _log.warning("\n".join(report.describe()))
    return questions


class Catalog(NamedTuple):
    questions: Sequence[Question] = ()
    skill_texts: Mapping[str, str] = {}  # by question: its skills' names, joined by `|`

    def named_skills(self, tagged: Mapping[str, Question]) -> list[Skill]:
        """A skill takes the one name that all its questions give it, and no other skill has."""
        names: dict[str, set[str]] = {}
        for id_ in self.skill_texts.keys() & tagged.keys():
            given = {name.strip() for name in self.skill_texts[id_].split("|")} - {""}
            if len(given) == len(skills := tagged[id_].skills or ()):
                names |= {skill: names.get(skill, given) & given for skill in skills}
        sure = {name for own in names.values() if len(own) == 1 for name in own}
        names = {skill: own if len(own) == 1 else own - sure for skill, own in names.items()}
        return [Skill(skill, name=own.pop()) for skill, own in names.items() if len(own) == 1]


def read_catalog(path: Path, options: ReadOptions, report: Report) -> Catalog:
    """The questions to register. An empty cell leaves what the catalog has."""
    table = _read(path, options, report, wants_skills=True)
    rows = table.select("question_id", "skills", "text", "retired", "choices", "same_as").rows()
    report.note(f"{path}: {len(rows):,} questions")
    questions = [
        Question(
            id_, skills or None, text=text, retired=retired, same_as=other, **_options(choices)
        )
        for id_, skills, text, retired, choices, other in rows
    ]
    return Catalog(questions, dict(table.select("question_id", "skill_text").drop_nulls().rows()))


def _options(cell: str | None) -> dict[str, Any]:
    """From a count, or a list of the options."""
    if cell and re.fullmatch("[0-9]{1,3}", cell):
        return {"options": int(cell)} if int(cell) >= 2 else {}
    texts = (cells.listed(cell) or cell.split("|")) if cell else []
    if not 2 <= len(texts) <= MAX_OPTIONS:
        return {}
    shown = filter(None, map(plain_text, texts))
    choices = {shortened(text, fields.MAX_ID_LENGTH): text for text in shown}
    return {"options": len(texts), "choices": choices or None}


def _read(
    path: str | PathLike[str], options: ReadOptions, report: Report, *, wants_skills: bool = False
) -> pl.DataFrame:
    file_report = FileReport(report, str(path))
    # `--column` may be meant for a file of answers, so it counts only where it fits.
    chosen = {field: name for field, name in options.columns.items() if field in FIELDS.names}
    with errors_naming(path):
        table = open_with(Path(path), FIELDS, chosen, options, file_report)
        chosen = {f: name for f, name in chosen.items() if f in FIELDS.find(table.header, chosen)}
        columns = FIELDS.require(table.header, chosen, "question")
        if columns.get("text") == columns["question"]:
            del columns["text"]
        lettered = _lettered(table.header)
        unused = [
            name
            for place, name in enumerate(table.header)
            if name and place not in columns.values()
        ]
        if unused and "skills" not in columns and "skills" not in options.columns and wants_skills:
            raise InvalidInputError(
                f"no skills column was found; name one of {listed(unused)} with --column "
                "skills=HEADER, or give --column skills= if there is none"
            )
        chunks = list(table.chunks(columns | lettered))
        if not chunks:
            raise InvalidInputError("it has no questions")
        rows = completed(pl.concat(chunks), FIELDS.names)
        cells.require_decoded(rows, *columns, *lettered)
        rows = cells.plain_ids(rows, ("question", "skills"), options.ids)
        if lettered:
            rows = _with_eedi_texts(rows, _misconceptions(Path(path), options, file_report))
        return _merged(rows, options, file_report)


def _merged(rows: pl.DataFrame, options: ReadOptions, report: FileReport) -> pl.DataFrame:
    rows = rows.with_columns(
        skills=cells.skills_of(rows, "skills", options.skill_separator),
        flag=cells.read_column(rows, "retired", cells.score, pl.Float64()),
    )
    rows = apply_rules(
        rows,
        report,
        RAGGED,
        refuse("no question", pl.col("question").is_null()),
        *text_rules("question", "question id", fields.MAX_QUESTION_ID_LENGTH),
        *text_rules("same_as", "same_as", fields.MAX_QUESTION_ID_LENGTH),
        *text_rules("text", "text", MAX_TEXT_LENGTH),
        refuse(
            "retired is neither yes nor no",
            ~cells.missing("retired") & ~pl.col("flag").is_in([0.0, 1.0]).fill_null(False),
        ),
    ).filter(~pl.col("dropped"))
    questions = rows.group_by(question_id="question", maintain_order=True).agg(
        pl.col("line").first(),
        pl.col("skills").explode().drop_nulls().unique().sort(),
        pl.col("flag").drop_nulls().last().cast(pl.Boolean).alias("retired"),
        pl.col(*_TEXTS, "same_as").drop_nulls().last(),
    )
    questions = apply_rules(questions, report, *SKILL_RULES)
    return questions.filter(~pl.col("dropped")).drop("line", "dropped")


def _lettered(header: Sequence[str]) -> dict[str, int]:
    """Eedi gives each choice a column for its text, and one for its misconception's id."""
    names = [simplified(name) for name in header]
    wanted = [
        name for letter in "abcd" for name in (f"answer{letter}text", f"misconception{letter}id")
    ]
    return {name: names.index(name) for name in wanted} if set(wanted) <= set(names) else {}


def _misconceptions(questions: Path, options: ReadOptions, report: FileReport) -> dict[str, str]:
    """Eedi names its misconceptions in a second file, beside the questions."""
    for path in sorted(questions.parent.glob("*misconception_mapping.csv")):
        with errors_naming(path.name):
            table = open_with(path, _EEDI_MAPPING, {}, options, report)
            chunks = table.chunks(_EEDI_MAPPING.require(table.header, {}, "id", "name"))
            return {key: name for rows in chunks for key, name in rows.select("id", "name").rows()}
    return {}


def _with_eedi_texts(rows: pl.DataFrame, misconceptions: dict[str, str]) -> pl.DataFrame:
    choices = pl.concat_list(pl.col(r"^answer.text$"))
    ids = pl.concat_list(pl.col(r"^misconception.id$").str.strip_suffix(".0"))
    names = ids.list.eval(
        pl.element().replace_strict(misconceptions, default=None, return_dtype=pl.String)
    )
    place = pl.col("answer").replace_strict(list("ABCD"), range(4), default=None)
    return rows.with_columns(
        choices=as_json(choices),
        answer=choices.list.get(place, null_on_oob=True),
        misconception=names.list.drop_nulls()
        .list.unique(maintain_order=True)
        .list.join("; ")
        .replace("", None),
    )
