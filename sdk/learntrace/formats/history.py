"""Files as one frame of responses, for training and evaluation."""

import logging
from contextlib import closing

import polars as pl

from learntrace.formats.options import ReadOptions
from learntrace.formats.reading import Paths, Reading
from learntrace.formats.report import Outcome
from learntrace.formats.rows import RESPONSE
from learntrace.formats.sources.logs import NO_TARGET, Asides
from learntrace.types.errors import InvalidInputError

_log = logging.getLogger(__name__)


def read_history(paths: Paths, options: ReadOptions | None = None) -> pl.DataFrame:
    """The responses that importing these files would leave, a row for each.

    The columns are student_id, question_id, score, skills, occurred_at, duration_s, hints,
    choice and `row`, which rises through the files. Rows stand in that order, except that a
    student's rows swap places to stand in the order of folding. Rows left out are logged.
    """
    with closing(Reading(options)) as reading:
        reading.read(paths)
        groups = list(reading.answers())
    report = reading.report
    history = _corrected(pl.concat(groups), reading.asides) if groups else pl.DataFrame()
    if history.is_empty():
        raise InvalidInputError("\n".join(["no graded answer was found", *report.describe()]))
    _log.log(logging.WARNING if report.problems else logging.INFO, "\n".join(report.describe()))
    return history.sort(pl.col("row").sort().over("student_id")).select(*RESPONSE, "row")


def _corrected(history: pl.DataFrame, asides: Asides) -> pl.DataFrame:
    if asides.rescores:
        history = _rescored(history, asides)
    return history.filter(~(pl.col("statement") & pl.col("event_id").is_in(list(asides.voids))))


def _rescored(history: pl.DataFrame, asides: Asides) -> pl.DataFrame:
    pair = ["student_id", "question_id"]
    schema = {name: RESPONSE[name] for name in (*pair, "score", "occurred_at")}
    rescores = pl.DataFrame([rescore for rescore, _, _ in asides.rescores], schema, orient="row")
    targets = (
        history.select(*pair, "occurred_at", "row")
        .drop_nulls()
        .sort("occurred_at", maintain_order=True)
    )
    matched = (
        rescores.with_row_index()
        .sort("occurred_at", maintain_order=True)
        .join_asof(targets, on="occurred_at", by=pair, check_sortedness=False)
    )
    for index in matched.filter(pl.col("row").is_null())["index"]:
        _, report, line = asides.rescores[index]
        report.add(Outcome.SKIPPED, NO_TARGET, [line])
    latest = matched.drop_nulls("row").unique("row", keep="last")
    return history.update(latest.select("row", "score"), on="row", maintain_order="left")
