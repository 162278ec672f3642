"""One word for where a student stands on a skill, as a teacher is shown it."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from learntrace.model.bundle import Floats
from learntrace.model.state import SkillState
from learntrace.model.steps import Ints
from learntrace.tutoring.evidence import BINS, EVIDENCE
from learntrace.tutoring.stuck import FORECAST_MARGIN, StuckRule
from learntrace.tutoring.verdict import CONFIDENCE, MasteryRule, beliefs, chance_above

ENOUGH_EVIDENCE = 3


class Level(IntEnum):
    """The most pressing first."""

    STUCK = 0
    WEAK = 1
    DUE = 2
    LEARNING = 3
    UNCLEAR = 4
    MASTERED = 5


def levels(known: Sequence[SkillState], chance: Floats, rule: MasteryRule, now: float) -> Ints:
    rows, belief = beliefs(known, now)
    attempts = np.array([one.attempts for one in known])
    at_last = np.array([one.probability for one in known], np.float32)
    is_low = chance < rule.threshold - FORECAST_MARGIN
    # By the answers as they were given, so that a holiday makes nobody weak.
    may_have_it = chance_above(rows[:, :BINS], rule.threshold) > 1 - CONFIDENCE
    first_that_holds = {
        Level.MASTERED: rule.holds(belief, rows),
        Level.STUCK: StuckRule().holds_for(rows, attempts, at_last),
        Level.DUE: np.array([one.first_mastered is not None for one in known], bool),
        Level.UNCLEAR: (rows[:, EVIDENCE] < ENOUGH_EVIDENCE) | (is_low & may_have_it),
        Level.WEAK: is_low,
    }
    return np.select(list(first_that_holds.values()), list(first_that_holds), Level.LEARNING)
