"""The files that an evaluation writes."""

from pathlib import Path

import polars as pl

from learntrace.formats import write_csv
from learntrace.formats.html_page import write_page
from learntrace.model.bundle import Bundle
from learntrace_training.evaluation.summary import Evaluation


def write_predictions(evaluation: Evaluation, path: Path) -> None:
    rows = evaluation.predictions.sort("row")
    score = pl.col("score")
    correct = score.cast(pl.Int8) if rows["score"].is_in([0.0, 1.0]).all() else score
    write_csv(
        rows.select("student_id", "question_id", correct.alias("correct"), "probability"), path
    )


def write_report(evaluation: Evaluation, content: bytes, file_name: str, path: Path) -> None:
    from learntrace_training.evaluation.report import render  # matplotlib is slow to import

    body = render(evaluation, Bundle.from_bytes(content))
    write_page(f"{evaluation.model_id} on {file_name}", body, path)
