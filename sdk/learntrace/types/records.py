"""What one JSON record of an LMS turns out to be."""

from collections.abc import Iterable
from datetime import UTC, datetime
from math import isfinite
from typing import Any, NamedTuple

import msgspec

from learntrace.types import fields
from learntrace.types.errors import InvalidInputError
from learntrace.types.ids import shortened

UNGRADED = "not graded"
BAD_YEAR = f"the time is outside the years {fields.EARLIEST.year} to {fields.LATEST.year - 1}"


class Answer(NamedTuple):
    event_id: str | None
    student_id: str
    question_id: str
    score: float
    occurred_at: datetime | None
    duration_s: float | None = None
    choice: str | None = None
    skills: tuple[str, ...] = ()


class Rescore(NamedTuple):
    """A new score for the student's last answer to the question before `occurred_at`."""

    student_id: str
    question_id: str
    score: float
    occurred_at: datetime


class Void(NamedTuple):
    """Withdraws the statement with this id, whoever its student is."""

    target: str


class Skip(NamedTuple):
    reason: str


def checked_as(kind: Any, value: object, name: str = "") -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInputError(f"{name}: {error}" if name else str(error)) from error
    except UnicodeError as error:
        raise InvalidInputError("some text is not valid Unicode") from error


def clamped(share: float) -> float:
    """Penalties and bonuses give scores outside 0 to 1."""
    if not isfinite(share):
        raise InvalidInputError("the score should be a finite number")
    return min(max(share, 0.0), 1.0)


def moment(text: str) -> datetime:
    """An ISO 8601 time, which is in UTC unless it says otherwise."""
    try:
        time = datetime.fromisoformat(text.upper())
    except ValueError as error:
        raise InvalidInputError("the time is missing or is not ISO 8601") from error
    time = time if time.tzinfo else time.replace(tzinfo=UTC)
    if not fields.EARLIEST <= time < fields.LATEST:
        raise InvalidInputError(BAD_YEAR)
    return time.astimezone(UTC)


def choice_of(given: Iterable[object]) -> str | None:
    """One name for the options that were ticked, whatever their order."""
    text = "|".join(sorted(filter(None, (str(one).replace("\0", "").strip() for one in given))))
    return shortened(text, fields.MAX_ID_LENGTH) or None
