"""What one JSON record of an LMS turns out to be."""

import html
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from difflib import SequenceMatcher
from math import isfinite
from typing import Any, NamedTuple

import msgspec

from learntrace.types import fields
from learntrace.types.errors import InvalidInputError
from learntrace.types.ids import digest, shortened

UNGRADED = "not graded"
BAD_YEAR = f"the time is outside the years {fields.EARLIEST.year} to {fields.LATEST.year - 1}"


class Description(NamedTuple):
    """What a sender says of a question."""

    text: str | None = None
    options: int | None = None
    choices: dict[str, str] | None = None
    lineage: str | None = None  # shared with its other versions, and perhaps with other questions
    has_namesake: bool = False  # then its lineage says nothing

    def is_version_of(self, text: str | None) -> bool:
        """Mended words make a new version. Other numbers make another question."""
        old, new = (text or "")[:2000], (self.text or "")[:2000]
        same_numbers = re.findall(r"\d+", old) == re.findall(r"\d+", new)
        is_clear = bool(old) and same_numbers and not self.has_namesake
        return is_clear and SequenceMatcher(None, old, new, False).ratio() >= 0.8


class Answer(NamedTuple):
    event_id: str | None
    student_id: str
    question_id: str
    score: float
    occurred_at: datetime | None
    duration_s: float | None = None
    choice: str | None = None
    skills: tuple[str, ...] = ()
    hints: int | None = None
    course: str | None = None
    revises: bool = False
    context: dict[str, Any] | None = None
    about: Description | None = None


class Descriptions(dict[str, Description]):
    """By question, in the order of their first answers."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[object, str]] = {}

    def note(self, answer: Answer) -> None:
        if about := answer.about:
            self.setdefault(question := answer.question_id, about)
            if about.lineage:
                attempt = answer.student_id, answer.occurred_at
                earlier, other = self._latest.get(about.lineage, (None, question))
                if (
                    earlier == attempt and other != question
                ):  # two versions are never asked together
                    for id_ in (other, question):
                        self[id_] = self[id_]._replace(has_namesake=True)
                self._latest[about.lineage] = attempt, question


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


def plain_text(markup: object, limit: int = 5000) -> str | None:
    """A sender's HTML as words, for showing as text."""
    if not isinstance(markup, str):
        return None
    words = html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", markup[: 10 * limit])).split()
    return " ".join(words).replace("\0", "").encode(errors="replace").decode()[:limit] or None


def name_tag(name: str) -> int:
    """Tells apart the students who finish a quiz in one minute, without the name."""
    return int(digest(" ".join(sorted(name.casefold().split())))[:6], 16)
