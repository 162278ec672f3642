"""Where one student stands on each skill of a lesson."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from learntrace.model.state import SkillState, State
from learntrace.tutoring.evidence import BINS, rows_of
from learntrace.tutoring.stuck import StuckRule
from learntrace.tutoring.verdict import MasteryRule, chance_above
from learntrace.types.results import Mastery

# From this chance of being at the threshold, a student may well have the skill.
PROMISING = 0.4
_STUCK = StuckRule()


class Stage(Enum):
    STUCK = auto()
    LEARNING = auto()
    UNPROVEN = auto()  # promising, on too little evidence
    MASTERED = auto()
    LAPSED = auto()  # mastered once, and no longer


class Standing(NamedTuple):
    stage: Stage
    mastery: Mastery


def standings(
    state: State, mastery: Mapping[str, Mastery], rule: MasteryRule
) -> dict[str, Standing]:
    known = [state.skills.get(skill) or SkillState(b"") for skill in mastery]
    promising = chance_above(rows_of(known)[:, :BINS], rule.threshold) >= PROMISING
    found = {}
    for (skill, now), one, is_promising, is_stuck in zip(
        mastery.items(), known, promising, _STUCK.holds(known), strict=True
    ):
        if now.mastered:
            stage = Stage.MASTERED
        elif is_stuck:
            stage = Stage.STUCK
        elif one.first_mastered is not None:
            stage = Stage.LAPSED
        else:
            stage = Stage.UNPROVEN if is_promising and one.attempts else Stage.LEARNING
        found[skill] = Standing(stage, now)
    return found
