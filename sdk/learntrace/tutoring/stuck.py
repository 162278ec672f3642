"""Who needs a teacher: much practice on a skill, and more of it missed than known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from learntrace.model.state import SkillState
from learntrace.tutoring.evidence import BINS, rows_of
from learntrace.tutoring.verdict import CONFIDENCE, chance_above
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
        weak = chance_above(rows_of(known)[:, :BINS], self.below) <= 1 - CONFIDENCE
        most = self.below + FORECAST_MARGIN
        return [
            is_weak and one.attempts >= self.min_attempts and one.probability < most
            for is_weak, one in zip(weak.tolist(), known, strict=True)
        ]


@dataclass(frozen=True, slots=True)
class Stuck:
    student_id: str
    skill: str
    attempts: int
    probability: float  # as `mastery` gives it
