"""When a skill counts as mastered."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MasteryRule:
    threshold: float = 0.85
    # Right answers needed, on questions that are not much easier than the skill's typical one.
    min_evidence: float = 3.0

    def holds(self, probability: float, evidence: float) -> bool:
        return probability >= self.threshold and evidence >= self.min_evidence
