"""Where one student stands on each skill."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from learntrace.model.runtime import Model
from learntrace.model.state import SkillState, State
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
    is_sure: bool  # the probability suffices without a streak


def standings(
    model: Model, state: State, skills: Sequence[str], rule: MasteryRule, now: float
) -> dict[str, Standing]:
    probabilities, evidences = model.mastery([state], [skills], now)
    found = {}
    for skill, probability, evidence in zip(
        skills, probabilities[0].tolist(), evidences[0].tolist(), strict=True
    ):
        known = state.skills.get(skill) or SkillState(b"")
        if rule.holds(known, probability, evidence, now):
            stage = Stage.MASTERED
        elif rule.reached(known):
            stage = Stage.FADED
        else:
            stage = Stage.UNPROVEN if probability >= rule.needed(known, now) else Stage.LEARNING
        is_sure = probability >= rule.without_streak
        found[skill] = Standing(stage, probability, known.attempts, is_sure)
    return found
