"""When a skill counts as mastered."""

from dataclasses import dataclass

from learntrace.tutoring.limits import require_number


@dataclass(frozen=True)
class MasteryRule:
    """A skill is mastered when both are reached."""

    # The chance of a right answer to a typical question on the skill.
    threshold: float = 0.85
    # Right answers, on questions that are not much easier than the skill's typical one.
    min_evidence: float = 3.0

    def __post_init__(self) -> None:
        require_number("threshold", self.threshold, 0.01, 0.99)
        require_number("min_evidence", self.min_evidence, 1)

    def holds(self, probability: float, evidence: float) -> bool:
        return probability >= self.threshold and evidence >= self.min_evidence
