"""Who needs a teacher: much practice on a skill, and little to show for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from learntrace.model.state import State
from learntrace.tutoring.mastered import MasteryRule
from learntrace.types.fields import Count, Rule, Score


@dataclass(frozen=True)
class StuckRule(Rule):
    min_attempts: Annotated[Count, Field(ge=1)] = 10
    # What each attempt should add to mastery, on average, over that of a newcomer to the skill.
    min_gain: Score = 0.005
    # So many right answers in a row show that the student has turned the corner.
    recovery_streak: Annotated[Count, Field(ge=1)] = 3


@dataclass(frozen=True, slots=True)
class Stuck:
    student_id: str
    skill: str
    attempts: int
    probability: float  # as of the last answer on the skill, so a holiday makes nobody stuck


def find_stuck(
    states: Mapping[str, State],
    newcomer: Mapping[str, float],
    rule: StuckRule,
    mastery_rule: MasteryRule,
) -> list[Stuck]:
    """Looks at the skills that `newcomer` has a mastery for. The lowest mastery comes first."""
    found = [
        Stuck(student, skill, known.attempts, known.probability)
        for student, state in states.items()
        for skill, known in state.skills.items()
        if skill in newcomer
        and known.attempts >= rule.min_attempts
        and known.streak < rule.recovery_streak
        and known.probability < mastery_rule.without_streak
        and known.probability - newcomer[skill] < rule.min_gain * known.attempts
    ]
    return sorted(found, key=lambda one: (one.probability, one.student_id, one.skill))
