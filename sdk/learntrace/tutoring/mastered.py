"""When a skill counts as mastered."""

from dataclasses import dataclass

from learntrace.model.state import SkillState
from learntrace.model.steps import DAY, gap_between
from learntrace.tutoring.limits import require_count, require_number


@dataclass(frozen=True)
class MasteryRule:
    """Mastery takes a probability and evidence. The lower the first, the more of the second."""

    # The least chance of a right answer to a typical question on the skill.
    threshold: float = 0.6
    # Right answers, on questions that are not much easier than the skill's typical one.
    min_evidence: float = 2.0
    # Under this chance it also takes a streak of right answers, which counts for so many days.
    sure_from: float = 0.78
    min_streak: int = 3
    streak_days: float = 14.0
    # How far a mastered skill may fade below what it needed. With none, it would lapse overnight.
    fade_margin: float = 0.1

    def __post_init__(self) -> None:
        require_number("threshold", self.threshold, 0.01, 0.99)
        require_number("min_evidence", self.min_evidence, 1.5)  # one answer is never enough
        require_number("sure_from", self.sure_from, 0.01, 0.99)
        require_count("min_streak", self.min_streak, 1)
        require_number("streak_days", self.streak_days, 0)
        require_number("fade_margin", self.fade_margin, 0, 1)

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
