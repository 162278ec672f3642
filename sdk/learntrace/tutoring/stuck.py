"""Who needs a teacher: much practice on a skill, and more of it missed than known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from learntrace.model.state import SkillState
from learntrace.tutoring.evidence import BINS, rows_of
from learntrace.tutoring.verdict import CONFIDENCE, chance_above
from learntrace.types.fields import Count, Rule, Score


@dataclass(frozen=True)
class StuckRule(Rule):
    min_attempts: Annotated[Count, Field(ge=1)] = 6
    # The student's own answers must leave little doubt that their chance is under this.
    below: Score = 0.5

    def holds(self, known: Sequence[SkillState]) -> list[bool]:
        """As of the last answer on each skill, so a holiday makes nobody stuck."""
        weak = chance_above(rows_of(known)[:, :BINS], self.below) <= 1 - CONFIDENCE
        return (
            (weak & [one.attempts >= self.min_attempts for one in known]).tolist() if known else []
        )


@dataclass(frozen=True, slots=True)
class Stuck:
    student_id: str
    skill: str
    attempts: int
    probability: float  # as `mastery` gives it
