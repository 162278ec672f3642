"""Files of JSON events: xAPI statements, and Open edX tracking logs."""

from collections.abc import Callable, Iterator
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
from learntrace.types.records import Answer, Rescore, Skip, Void
from learntrace.xapi import statements

NO_TARGET = "a new mark for an answer that is not there"

_SCHEMA = {"line": pl.Int64(), **{name: RESPONSE.get(name, pl.String()) for name in Answer._fields}}

type RecordReader = Callable[[dict[str, Any]], Answer | Rescore | Void | Skip]


@dataclass
class Corrections:
    """They are few, and may concern answers in other files, so they wait until those are in."""

    voids: set[str] = field(default_factory=set)
    rescores: list[tuple[Rescore, FileReport, int]] = field(default_factory=list)


def open_log(
    file: File, options: ReadOptions, report: FileReport, corrections: Corrections
) -> Iterator[pl.DataFrame] | None:
    """The answers in a file of JSON, or None if it is no log."""
    sample = [record for _, record in islice(file.records(), 100) if isinstance(record, dict)]
    if any(map(statements.recognises, sample)):
        report.note("xAPI statements")
        reader = statements.StatementReader(options.xapi_site, options.xapi_verbs)
        chunks = _chunks(_answers(file, lambda item: reader.read(item)[1], report, corrections))
        return (rows.with_columns(statement=True) for rows in chunks)
    if any(map(openedx.recognises, sample)):
        report.note("an Open edX tracking log")
        return _chunks(_answers(file, openedx.read, report, corrections))
    return None


def _chunks(answers: Iterator[tuple[object, ...]]) -> Iterator[pl.DataFrame]:
    for chunk in batched(answers, CHUNK_ROWS, strict=False):
        yield pl.DataFrame(chunk, _SCHEMA, orient="row")


def _answers(
    file: File, read: RecordReader, report: FileReport, corrections: Corrections
) -> Iterator[tuple[object, ...]]:
    for line, record in file.records():
        try:
            if not isinstance(record, dict):
                raise InvalidInputError("not a JSON object")
            meaning = read(record)
        except InvalidInputError as error:
            report.add(Outcome.REFUSED, str(error), [line])
            continue
        match meaning:
            case Answer():
                yield line, *meaning[:-1], list(meaning.skills)
            case Rescore():
                corrections.rescores.append((meaning, report, line))
            case Void(target):
                corrections.voids.add(target)
            case Skip(reason):
                report.add(Outcome.SKIPPED, reason, [line])
