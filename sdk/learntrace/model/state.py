"""What is remembered of one student between answers."""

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
    guess: float = 0.0  # the chance that a blind guess is right


class SkillState(msgspec.Struct, array_like=True, gc=False):
    memory: bytes  # float32 numbers that only the model understands
    attempts: int = 0
    # The rest is as of the last answer on the skill.
    time: float | None = None
    probability: float = 0.0
    belief: bytes = b""  # what the student's own answers show; see tutoring/evidence.py
    first_mastered: float | None = None  # under the default rule; -inf if that answer had no time
    status: int = 0  # see tutoring/status.py


class State(msgspec.Struct, array_like=True, gc=False):
    student: bytes = b""  # float32 numbers that only the model understands
    time: float | None = None
    # The latest questions by key, oldest first: twice the minute of the try, plus 1 after a miss.
    tried: dict[int, int] = {}
    last: tuple[float, float, str] = (-inf, -inf, "")  # the order of the last response folded
    answers: int = 0
    earned: float = 0.0  # the sum of their scores
    erased: bool = False  # whether the student was erased once, so that markers must be read
    # Last, and the latest first: PostgreSQL does not log the end of a row again if it is the same.
    skills: dict[str, SkillState] = {}
