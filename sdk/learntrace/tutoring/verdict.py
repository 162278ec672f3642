"""When a skill counts as mastered, and all else that is said of it. Every interface reads this."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from math import inf
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from learntrace.model.bundle import Floats
from learntrace.model.state import Answer, SkillState
from learntrace.model.steps import DAY, Steps, gap_between
from learntrace.tutoring import evidence
from learntrace.tutoring.evidence import BINS, EVIDENCE, FORGETTING, LASTING, PRIOR, Marks
from learntrace.types.fields import Number, Rule

# How sure a verdict is. The interval leaves out the rest at each end, so it holds 80%.
CONFIDENCE = 0.9
MOST_DAYS_TO_REVIEW = 36_500

type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class MasteryRule(Rule):
    """A skill is mastered when the student's own first tries leave little doubt of `threshold`."""

    # The least chance of knowing the answer to a question on the skill.
    threshold: Annotated[Number, Field(ge=0.01, le=0.95)] = 0.7
    # Unaided first tries, each less its chance of a guess. One is never enough.
    min_evidence: Annotated[Number, Field(ge=1.5)] = 2.0

    def holds(self, belief: Floats, rows: Floats) -> Mask:
        sure = chance_above(belief, self.threshold) >= CONFIDENCE
        return sure & (rows[..., EVIDENCE] >= self.min_evidence)


DEFAULT_RULE = MasteryRule()


class Assessed(NamedTuple):
    """The fields of `Mastery` and of the mastery table, with an item for each skill."""

    probability: list[float]
    attempts: list[int]
    mastered: list[bool]
    last_practiced: list[datetime | None]
    low: list[float]
    high: list[float]
    evidence: list[float]
    progress: list[float]
    first_mastered_at: list[datetime | None]
    review_at: list[datetime | None]


def judge(runs: Sequence[Sequence[Answer]], steps: Steps, marks: Marks, rule: MasteryRule) -> Mask:
    """Folds each run into its state. Returns [N, K]: each skill's verdict after each answer."""
    return verdicts(runs, steps, evidence.weigh(steps, marks)[1], rule)


def verdicts(
    runs: Sequence[Sequence[Answer]], steps: Steps, after: Floats, rule: MasteryRule
) -> Mask:
    """From the beliefs after each answer. Each skill's state notes when its verdict first held."""
    mastered = rule.holds(after[..., :BINS], after) & (steps.slots > 0)
    if mastered.any():
        times = [answer.time for run in runs for answer in run]
        slots, first = np.unique(steps.slots[mastered], return_index=True)
        for slot, step in zip(slots.tolist(), mastered.nonzero()[0][first].tolist(), strict=True):
            if (known := steps.slot_states[slot - 1]).first_mastered is None:
                known.first_mastered = times[step] or -inf
    return mastered


def assess(
    known: Sequence[SkillState], probability: list[float], rule: MasteryRule, now: float | None
) -> Assessed:
    """With no `now`, each skill is as its last answer left it."""
    rows, belief = beliefs(known, now)
    mastered, (low, high) = rule.holds(belief, rows), _interval(belief)
    start = min(_UNTRIED_LOW, rule.threshold / 2)
    progress = np.minimum(
        (low - start) / (rule.threshold - start), rows[:, EVIDENCE] / rule.min_evidence
    )
    lapse_s = DAY * rule.holds(rows[:, :BINS], rows) * _days_to_lapse(rows, rule.threshold)
    return Assessed(
        probability,
        [one.attempts for one in known],
        mastered.tolist(),
        [as_datetime(one.time) for one in known],
        # The model may know better than these few answers, and its forecast is never left out.
        np.minimum(low, probability).tolist(),
        np.maximum(high, probability).tolist(),
        rows[:, EVIDENCE].tolist(),
        np.where(mastered, 1, progress.astype(float).clip(0, 0.99)).tolist(),
        [as_datetime(one.first_mastered) for one in known],
        [
            None if one.first_mastered is None or not one.time else as_datetime(one.time + after)
            for one, after in zip(known, lapse_s.tolist(), strict=True)
        ],
    )


def beliefs(known: Sequence[SkillState], now: float | None) -> tuple[Floats, Floats]:
    """Each skill's stored evidence, and its belief after any fading."""
    rows = evidence.rows_of(known)
    if now is None:
        return rows, rows[:, :BINS]
    return rows, evidence.faded(rows, np.array([gap_between(k.time, now) for k in known], "f4"))


def chance_above(belief: Floats, level: float) -> Floats:
    """That the student's true chance is at least `level`."""
    chance: Floats = belief @ _share_above(level)
    return chance


def as_datetime(time: float | None) -> datetime | None:
    return None if time is None or time == -inf else datetime.fromtimestamp(time, UTC)


@cache
def _share_above(level: float) -> Floats:
    return (np.arange(1, BINS + 1) - level * BINS).clip(0, 1).astype(np.float32)


def _interval(belief: Floats) -> Floats:
    below = belief.cumsum(-1) - belief
    ends: Floats = ((_TAILS - below) / belief).clip(0, 1).sum(-1) / BINS
    return ends


def _days_to_lapse(rows: Floats, threshold: float) -> Floats:
    """Solves `evidence.faded` for the pause that takes a verdict down to `CONFIDENCE`."""
    belief = rows[:, :BINS]
    now, at_worst = (chance_above(one, threshold) for one in (belief, belief + belief @ FORGETTING))
    growth = (now - at_worst) / np.maximum(CONFIDENCE - at_worst, 1e-6)
    days: Floats = np.minimum(rows[:, LASTING] * growth**2, MOST_DAYS_TO_REVIEW)
    return days


_TAILS = np.array([1 - CONFIDENCE, CONFIDENCE], np.float32)[:, None, None]
_UNTRIED_LOW = float(_interval(PRIOR[None])[0, 0])
