"""How easy each skill and question is: a Rasch fit that shrinks a question towards its skills."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from learntrace.model.bundle import Floats
from learntrace.model.steps import Ints
from learntrace_training.data.dataset import FOLDS, Dataset, Doubles, Mask

SWEEPS = 6
# Prior variances, in logits squared.
OVERALL_VARIANCE = 4.0
SKILL_VARIANCE = 0.5
QUESTION_VARIANCE = 0.7
ABILITY_VARIANCE = 0.7


@dataclass(frozen=True)
class Facts:
    """What is known of each id, in FOLDS + 1 versions.

    Version f comes from all students but those of fold f, and is what they are trained and
    validated with; a model would otherwise over-trust rare questions. The last one is served.
    """

    questions: Floats  # [versions, questions, 2 or more] ease beyond its skills', certainty, ...
    skills: Floats  # [versions, skills, 1] ease


def fit_difficulty(data: Dataset) -> Facts:
    versions = [_rasch(data, data.fold != fold) for fold in range(FOLDS + 1)]
    questions, skills = zip(*versions, strict=True)
    return Facts(np.stack(questions), np.stack(skills))


class _Effect:
    """One additive term of the logit, with a normal prior."""

    def __init__(self, ids: Ints, shares: Floats | float, count: int, variance: float) -> None:
        self.ids, self.shares, self.variance = ids.reshape(len(ids), -1), shares, variance
        self.value, self.information = np.zeros((2, count))

    def improve(self, logit: Doubles, score: Floats) -> None:
        """Takes one Newton step, and moves `logit` with it."""
        expected = expit(logit)
        self.information = self._totals(expected * (1 - expected))
        slope = self._totals(score - expected) - self.value / self.variance
        step = np.clip(slope / (self.information + 1 / self.variance), -1.5, 1.5)
        self.value = self.value + step
        logit += (step[self.ids] * self.shares).sum(1)

    def take_mean_of(self, finer: _Effect) -> None:
        """Moves the mean of each id's `finer` effects into its own. Their sums stay the same."""
        ids = finer.ids[:, 0]
        once = 1 / np.bincount(ids)[ids]
        mean = self._totals(once * finer.value[ids]) / self._totals(once).clip(min=1e-9)
        self.value = self.value + mean
        finer.value[ids] -= (mean[self.ids] * self.shares).sum(1)

    def table(self, base: float = 0.0) -> Floats:
        """Each id's value, and how much of the prior's doubt the data removed. Row 0 is unknown."""
        certainty = self.information / (self.information + 1 / self.variance)
        table = np.stack([self.value, certainty], 1).astype(np.float32)
        table[0] = 0
        table[:, 0] += base
        return table

    def _totals(self, values: Doubles) -> Doubles:
        weights = (values[:, None] * self.shares).ravel()
        return np.bincount(self.ids.ravel(), weights, len(self.value)).astype(np.float64)


def _rasch(data: Dataset, rows: Mask) -> tuple[Floats, Floats]:
    steps, score = data.steps, data.score[rows]
    overall = _Effect(np.zeros(len(score), np.int64), 1.0, 1, OVERALL_VARIANCE)
    skill = _Effect(steps.skills[rows], data.shares[rows], data.skill_count, SKILL_VARIANCE)
    question = _Effect(steps.question[rows], 1.0, data.question_count, QUESTION_VARIANCE)
    ability = _Effect(data.student[rows], 1.0, len(data.lengths), ABILITY_VARIANCE)
    logit = np.zeros(len(score))
    for _ in range(SWEEPS):
        for effect in (overall, skill, question, ability):
            effect.improve(logit, score)
    # The priors leave part of a small skill's ease with its questions, and none would be typical.
    skill.take_mean_of(question)
    return question.table(), skill.table(overall.value[0])[:, :1]
