"""What a model must beat to be worth having."""

import polars as pl

from learntrace_training.evaluation.metrics import THRESHOLD

EXPLAINED = (
    "<b>AUC</b> is how often a right answer was given a higher chance than a wrong one: 0.5 is a "
    "coin toss, and 0.7 to 0.85 is usual. <b>Accuracy</b> is how often the likelier outcome came. "
    "<b>Log loss</b> punishes confident mistakes; lower is better. <b>ECE</b>, the calibration "
    "error, is how far the chances are from what then happened: at 0.02, “70%” means 68% to 72%. "
    "The <b>baseline</b> knows nothing of the student: it is the question's mean score so far."
)
_PRIOR_ANSWERS = 5


def baseline() -> pl.Expr:
    """For rows in order of time: the question's mean score so far, drawn towards that of all."""
    score, count = pl.col("score"), pl.int_range(pl.len())
    earned = score.cum_sum() - score
    overall = (earned + 1) / (count + 2)
    own = earned.over("question_id") + _PRIOR_ANSWERS * overall
    return own / (count.over("question_id") + _PRIOR_ANSWERS)


def always_right(rows: pl.DataFrame) -> float:
    """The accuracy of saying that every answer will be right."""
    return float((rows["score"].to_numpy() >= THRESHOLD).mean())
