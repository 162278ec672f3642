"""Gives each answer its event id, and makes one answer of the rows that share an id."""

from collections.abc import Sequence

import polars as pl

from learntrace.formats.report import FileReport
from learntrace.formats.rows import SKILL_RULES, Rule, apply_rules, refuse, skip
from learntrace.types.ids import digest

CLASH = (
    "an earlier answer has its identity but other content; "
    "if these rows have no time and are new attempts, import them with --source NAME"
)

_ALIKE = ("file", "sample", "student_id", "question_id", "attempt")
_ANSWER = ("student_id", "event_id")


def identified(rows: pl.DataFrame, source: str | None) -> pl.DataFrame:
    """Fills in `event_id`, and adds `regradable`. Needs all the rows of its students.

    An answer is the student's nth to its question within its `attempt`, which is mostly its time.
    Rows that have none are placed by the student's first question in the file instead: a longer
    export starts as the shorter one did, and other data seldom does. The mark is left out.
    """
    unnamed = pl.col("event_id").is_null()
    rows = rows.with_columns(
        regradable=pl.col("revises")
        | (~pl.col("statement") & (~unnamed | pl.col("attempt").is_not_null()))
    )
    if rows["event_id"].has_nulls():
        start = "from " + pl.col("question_id").first().over("file", "student_id")
        attempt = pl.col("attempt").fill_null(start)
        if source:
            attempt = pl.concat_str(
                pl.lit(f"in {source}"), "attempt", separator="\n", ignore_nulls=True
            )
        rows = rows.with_columns(attempt=attempt)
        nth = _place_among_alike(rows)
        keys = rows.select(pl.concat_str("question_id", "attempt", nth, separator="\n")).to_series()
        derived = pl.Series(list(map(digest, keys.to_list())), dtype=pl.String)
        rows = rows.with_columns(pl.col("event_id").fill_null(derived))
    return rows.filter(~pl.col("dropped"))


def _place_among_alike(rows: pl.DataFrame) -> pl.Expr | pl.Series:
    """Rows that differ only in their one skill are one answer, wherever they stand."""
    skill = pl.when(pl.col("skills").list.len() == 1).then(pl.col("skills").list.first())
    skills_of_each = rows.group_by("question_id").agg(skill.drop_nulls().n_unique())["skills"]
    if not (skills_of_each > 1).any():
        return pl.int_range(pl.len()).over(_ALIKE)
    row, same = pl.int_range(pl.len()), (*_ALIKE, "score", "repeat")
    return (
        rows.select(*_ALIKE, "score", skill=skill, row=row)
        .with_columns(
            repeat=pl.when(pl.col("skill").is_null())
            .then(-1 - pl.col("row"))
            .otherwise(row.over(*same[:-1], "skill"))
        )
        .with_columns(first=pl.col("row").first().over(same))
        .select(pl.col("first").rank("dense").over(_ALIKE) - 1)
        .to_series()
    )


def merged(rows: pl.DataFrame, reports: Sequence[FileReport]) -> pl.DataFrame:
    """The first row of each answer, with the skills of all, and the last mark if it may change."""
    if rows.select(pl.struct(_ANSWER).hash().n_unique()).item() == rows.height:
        return rows

    def differs(column: str) -> pl.Expr:
        return pl.col(column).ne_missing(pl.col(column).first().over(_ANSWER))

    rows = rows.with_columns(
        repeat=~pl.struct(_ANSWER).is_first_distinct(),
        clash=differs("question_id") | (differs("score") & ~pl.col("regradable")),
    )
    rows = _apply_by_file(
        rows,
        reports,
        refuse(CLASH, pl.col("clash")),
        skip(
            "the same answer as an earlier row, which takes its skills and mark", pl.col("repeat")
        ),
    )
    answers = (
        rows.filter(~pl.col("clash"))
        .group_by(_ANSWER, maintain_order=True)
        .agg(
            pl.exclude("score", "skills", "repeat", "clash").first(),
            pl.col("score").last(),
            pl.col("skills").explode().drop_nulls().unique().sort(),
        )
    )
    return _apply_by_file(answers, reports, *SKILL_RULES).filter(~pl.col("dropped"))


def _apply_by_file(rows: pl.DataFrame, reports: Sequence[FileReport], *rules: Rule) -> pl.DataFrame:
    parts = rows.partition_by("file")
    return pl.concat(apply_rules(part, reports[part["file"][0]], *rules) for part in parts)
