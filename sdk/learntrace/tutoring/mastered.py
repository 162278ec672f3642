"""When a skill counts as mastered."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from learntrace.model.state import SkillState
from learntrace.model.steps import DAY, gap_between
from learntrace.types.fields import Count, Number, Rule, Score


@dataclass(frozen=True)
class MasteryRule(Rule):
    """Mastery takes a probability and evidence. The lower the first, the more of the second."""

    # The least chance of a right answer to a typical question on the skill.
    threshold: Annotated[Number, Field(ge=0.01, le=0.99)] = 0.6
    # Right answers, on questions that are not much easier than the skill's typical one.
    min_evidence: Annotated[Number, Field(ge=1.5)] = 2.0
    # Under this chance it also takes a streak of right answers, which counts for so many days.
    sure_from: Annotated[Number, Field(ge=0.01, le=0.99)] = 0.78
    min_streak: Annotated[Count, Field(ge=1)] = 3
    streak_days: Annotated[Number, Field(ge=0)] = 14.0
    # How far a mastered skill may fade below what it needed. With none, it would lapse overnight.
    fade_margin: Score = 0.1

    @property
    def without_streak(self) -> float:
        """The probability that suffices, whatever the latest answers were."""
        return max(self.threshold, self.sure_from)

    def needed(self, known: SkillState, now: float | None) -> float:
        """The probability that this student needs on this skill."""
        fresh = gap_between(known.time, now) <= self.streak_days * DAY
        return self.threshold if known.streak >= self.min_streak and fresh else self.without_streak

    def reached(self, known: SkillState) -> bool:
        """Whether the skill was mastered just after the last answer on it."""
        return self.holds(known, known.probability, known.evidence, known.time)

    def holds(
        self, known: SkillState, probability: float, evidence: float, now: float | None
    ) -> bool:
        """Whether the skill is mastered now, at this probability and evidence."""
        if evidence < self.min_evidence:
            return False
        needed = self.needed(known, now)
        return probability >= needed - (self.fade_margin if known.probability >= needed else 0.0)
