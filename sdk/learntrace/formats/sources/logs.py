"""Files of JSON events: xAPI statements, Caliper events and Open edX tracking logs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched, islice
from typing import Any

import polars as pl

from learntrace.formats.options import ReadOptions
from learntrace.formats.readers.files import File
from learntrace.formats.readers.table import CHUNK_ROWS
from learntrace.formats.report import FileReport, Outcome
from learntrace.formats.rows import RESPONSE
from learntrace.formats.sources import openedx
from learntrace.types.errors import InvalidInputError
from learntrace.types.records import Answer, Descriptions, Rescore, Skip, Void
from learntrace.xapi import caliper, statements
from learntrace.xapi.moodle import NAME_TAG
from learntrace.xapi.openedx import with_parts

NO_TARGET = "a new mark for an answer that is not there"

_SCHEMA = {
    "line": pl.Int64(),
    **{name: RESPONSE.get(name, pl.String()) for name in Answer._fields[:-3]},
    "revises": pl.Boolean(),
    "name_tag": pl.Int32(),
}

type Meaning = Answer | Rescore | Void | Skip


@dataclass
class Asides:
    """What files hold besides answers. It is little, and may concern answers in other files."""

    voids: set[str] = field(default_factory=set)
    questions: Descriptions = field(default_factory=Descriptions)
    rescores: list[tuple[Rescore, FileReport, int]] = field(default_factory=list)


def open_log(
    file: File, options: ReadOptions, report: FileReport, asides: Asides
) -> Iterator[pl.DataFrame] | None:
    """The answers in a file of JSON, or None if it is no log."""

    def chunks(
        read: Callable[..., Meaning], records: Iterable[Sequence[Any]], **marks: Any
    ) -> Iterator[pl.DataFrame]:
        return (
            rows.with_columns(**marks) for rows in _chunks(_answers(records, read, report, asides))
        )

    sample = [record for _, record in islice(file.records(), 100) if isinstance(record, dict)]
    if any(map(statements.recognises, sample)):
        report.note("xAPI statements")
        reader = statements.StatementReader(options.xapi_site, options.xapi_verbs)
        return chunks(
            lambda *given: reader.read(*given)[1], with_parts(file.records()), statement=True
        )
    if any(map(caliper.recognises, sample)):
        report.note("Caliper events")
        events = (
            (line, one) for line, record in file.records() for one in caliper.unpacked([record])
        )
        return chunks(caliper.CaliperReader().read, events)
    if any(map(openedx.recognises, sample)):
        report.note("an Open edX tracking log")
        return chunks(openedx.read, file.records(), export_of=pl.lit("openedx"))
    return None


def _chunks(answers: Iterator[tuple[object, ...]]) -> Iterator[pl.DataFrame]:
    for chunk in batched(answers, CHUNK_ROWS, strict=False):
        yield pl.DataFrame(chunk, _SCHEMA, orient="row")


def _answers(
    records: Iterable[Sequence[Any]],
    read: Callable[..., Meaning],
    report: FileReport,
    asides: Asides,
) -> Iterator[tuple[object, ...]]:
    for line, record, *more in records:
        try:
            if not isinstance(record, dict):
                raise InvalidInputError("not a JSON object")
            meaning = read(record, *more)
        except InvalidInputError as error:
            report.add(Outcome.REFUSED, str(error), [line])
            continue
        match meaning:
            case Answer():
                asides.questions.note(meaning)
                tag = (meaning.context or {}).get(NAME_TAG)
                yield line, *meaning[:7], list(meaning.skills), *meaning[8:-2], tag
            case Rescore():
                asides.rescores.append((meaning, report, line))
            case Void(target):
                asides.voids.add(target)
            case Skip(reason):
                report.add(Outcome.SKIPPED, reason, [line])
