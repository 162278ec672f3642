"""How mastery does on a history: each first try against what was said of its skills just before."""

from typing import NamedTuple

import numpy as np
import polars as pl

from learntrace.model.runtime import Model
from learntrace.model.state import State
from learntrace.model.steps import take_steps
from learntrace.tutoring.evidence import faded, mark, weigh
from learntrace.tutoring.verdict import DEFAULT_RULE
from learntrace_training.evaluation.metrics import calibration
from learntrace_training.evaluation.predictions import runs_of


class MasteryFigures(NamedTuple):
    """A try counts once for each skill of its question. A hinted one counts as a miss."""

    first_tries: int
    precision: float | None  # the mean score on mastered skills; None if there are none
    coverage: float  # the share of the tries that were on mastered skills
    ece: float  # of the probability

    def as_text(self) -> str:
        right = "" if self.precision is None else f", and {self.precision:.1%} of those were right"
        return (
            f"Mastery: {self.coverage:.1%} of first tries were on mastered skills{right}. "
            f"Against first tries, its calibration error is {self.ece:.3f}."
        )


def tries_of(model: Model, history: pl.DataFrame) -> pl.DataFrame:
    """A row for each first try and skill: its `row` in the history, its `score`, and the
    `probability` and `mastered` that a read just before it would have given."""
    parts = []
    for rows, runs in runs_of(history):
        states = [State() for _ in runs]
        steps = take_steps(model.vocabulary, states, runs)
        probability, _ = model.moves(states, steps)
        marks = mark(states, runs, steps)
        before, _ = weigh(steps, marks)
        mastered = DEFAULT_RULE.holds(faded(before, steps.skill_gaps), before)
        step, slot = (marks.first_try[:, None] & (steps.slots > 0)).nonzero()
        score = steps.outcome[:, 0] * (steps.outcome[:, 2] <= 0)
        columns = {"probability": probability[step, slot], "mastered": mastered[step, slot]}
        parts.append(pl.DataFrame({"row": rows[step], "score": score[step], **columns}))
    return pl.concat(parts)


def mastery_figures(tries: pl.DataFrame) -> MasteryFigures:
    score, probability, mastered = (tries[name].to_numpy() for name in tries.columns[1:])
    bins = calibration(score, probability, np.ones(len(score)))
    precision = float(score[mastered].mean()) if mastered.any() else None
    return MasteryFigures(len(tries), precision, float(mastered.mean()), bins.error)
