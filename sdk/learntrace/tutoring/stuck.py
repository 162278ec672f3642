"""Who needs a teacher: much practice on a skill, and little to show for it."""

from collections.abc import Mapping
from dataclasses import dataclass

from learntrace.model.state import State
from learntrace.tutoring.limits import require_count, require_number
from learntrace.tutoring.mastered import MasteryRule


@dataclass(frozen=True)
class StuckRule:
    min_attempts: int = 10
    # What each attempt should add to mastery, on average, over that of a newcomer to the skill.
    min_gain: float = 0.005
    # So many right answers in a row show that the student has turned the corner.
    recovery_streak: int = 3

    def __post_init__(self) -> None:
        require_count("min_attempts", self.min_attempts, 1)
        require_number("min_gain", self.min_gain, 0, 1)
        require_count("recovery_streak", self.recovery_streak, 1)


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
