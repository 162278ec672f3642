"""When a skill counts as mastered."""

from dataclasses import dataclass

from learntrace.tutoring.limits import require_number


@dataclass(frozen=True)
class MasteryRule:
    """A skill is mastered when both are reached."""

    # The chance of a right answer to a typical question on the skill.
    threshold: float = 0.78
    # Right answers, on questions that are not much easier than the skill's typical one.
    min_evidence: float = 2.0
    # How far below the threshold a mastered skill may fade. With none, it would lapse overnight.
    fade_margin: float = 0.1

    def __post_init__(self) -> None:
        require_number("threshold", self.threshold, 0.01, 0.99)
        require_number("min_evidence", self.min_evidence, 1.5)  # one answer is never enough
        require_number("fade_margin", self.fade_margin, 0, 1)

    def holds(self, probability: float, evidence: float, at_last_answer: float = 0.0) -> bool:
        """`at_last_answer` is the probability just after the last answer on the skill."""
        margin = self.fade_margin if at_last_answer >= self.threshold else 0.0
        return probability >= self.threshold - margin and evidence >= self.min_evidence
