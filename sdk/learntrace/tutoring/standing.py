"""Where one student stands on each skill."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from learntrace.model.runtime import Model
from learntrace.model.state import State
from learntrace.tutoring.mastered import MasteryRule


class Stage(Enum):
    LEARNING = auto()
    UNPROVEN = auto()  # likely enough, on too little evidence
    MASTERED = auto()
    FADED = auto()  # mastered at the last answer on it, and no longer


class Standing(NamedTuple):
    stage: Stage
    probability: float
    attempts: int


def standings(
    model: Model, state: State, skills: Sequence[str], rule: MasteryRule, now: float
) -> dict[str, Standing]:
    probabilities, evidences = model.mastery([state], [skills], now)
    found = {}
    for skill, probability, evidence in zip(
        skills, probabilities[0].tolist(), evidences[0].tolist(), strict=True
    ):
        known = state.skills.get(skill)
        if rule.holds(probability, evidence, known.probability if known else 0.0):
            stage = Stage.MASTERED
        elif known and rule.holds(known.probability, known.evidence):
            stage = Stage.FADED
        else:
            stage = Stage.UNPROVEN if probability >= rule.threshold else Stage.LEARNING
        found[skill] = Standing(stage, probability, known.attempts if known else 0)
    return found
