"""A history frame as the answers that serving takes."""

import polars as pl

from learntrace.model.state import Answer


def catalog_of(history: pl.DataFrame) -> dict[str, tuple[str, ...]]:
    """Each question's skills are those of its first tagged row, as in serving's catalog."""
    tagged = history.filter(pl.col("skills").list.len() > 0)
    first = tagged.unique("question_id", keep="first", maintain_order=True)
    return {
        question: tuple(sorted(set(skills)))
        for question, skills in first.select("question_id", "skills").iter_rows()
    }


def answers_of(history: pl.DataFrame, catalog: dict[str, tuple[str, ...]]) -> list[Answer]:
    time = pl.col("occurred_at").dt.epoch("us") / 1e6
    rows = history.select("question_id", "score", time, "duration_s", "hints").iter_rows()
    return [Answer(question, catalog.get(question, ()), *rest) for question, *rest in rows]
