"""What is remembered of one student between answers."""

from datetime import UTC, datetime
from math import inf
from typing import NamedTuple

import msgspec

RECENT_QUESTIONS = 20


class Answer(NamedTuple):
    """A response as a model sees it."""

    question_id: str
    skills: tuple[str, ...]
    score: float
    time: float | None = None  # seconds since the epoch
    duration_s: float | None = None
    hints: int | None = None


class SkillState(msgspec.Struct, array_like=True, gc=False):
    memory: bytes  # float32 numbers that only the model understands
    attempts: int = 0
    # The rest is as of the last answer on the skill.
    time: float | None = None
    probability: float = 0.0
    evidence: float = 0.0
    streak: int = 0  # right answers in a row

    @property
    def practiced_at(self) -> datetime | None:
        return None if self.time is None else datetime.fromtimestamp(self.time, UTC)


class State(msgspec.Struct, array_like=True, gc=False):
    student: bytes = b""  # float32 numbers that only the model understands
    skills: dict[str, SkillState] = {}
    time: float | None = None
    recent: list[int] = []  # keys of the latest questions, oldest first
    last: tuple[float, float, str] = (-inf, -inf, "")  # the order of the last response folded
