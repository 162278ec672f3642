"""Who needs a teacher: much practice on a skill, and more of it missed than known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from learntrace.model.bundle import Floats
from learntrace.model.state import SkillState
from learntrace.model.steps import Ints
from learntrace.tutoring.evidence import BINS, rows_of
from learntrace.tutoring.verdict import CONFIDENCE, Mask, chance_above
from learntrace.types.fields import Count, Rule, Score

# Evidence overlooks right retries and lucky guesses. Nobody with a good forecast is called stuck.
FORECAST_MARGIN = 0.1


@dataclass(frozen=True)
class StuckRule(Rule):
    min_attempts: Annotated[Count, Field(ge=1)] = 6
    # The student's own answers must leave little doubt that their chance is under this.
    below: Score = 0.5

    def holds(self, known: Sequence[SkillState]) -> list[bool]:
        """As of the last answer on each skill, so a holiday makes nobody stuck."""
        attempts, probability = np.reshape([(k.attempts, k.probability) for k in known], (-1, 2)).T
        found: list[bool] = self.holds_for(rows_of(known), attempts, probability).tolist()
        return found

    def holds_for(self, rows: Floats, attempts: Ints, probability: Floats) -> Mask:
        weak = chance_above(rows[..., :BINS], self.below) <= 1 - CONFIDENCE
        return weak & (attempts >= self.min_attempts) & (probability < self.below + FORECAST_MARGIN)


@dataclass(frozen=True, slots=True)
class Stuck:
    student_id: str
    skill: str
    attempts: int
    probability: float  # as `mastery` gives it
