"""What callers hand to the client. Each is checked as it is made."""

import os
from collections.abc import Hashable, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    StrictBool,
    StringConstraints,
    ValidationError,
)

from learntrace.process import clock
from learntrace.types import fields
from learntrace.types.errors import InvalidInputError
from learntrace.types.events import ResponseEvent
from learntrace.types.fields import IdLike

MAX_AHEAD = timedelta(days=1)
MAX_TEXT_LENGTH = 100_000
MAX_OPTIONS = 1000


def _one_or_zero(value: object) -> object:
    return bool(value) if isinstance(value, Hashable) and value in {0, 1} else value


Correct = Annotated[StrictBool, BeforeValidator(_one_or_zero)]
Options = Literal[0] | Annotated[fields.Count, Field(ge=2, le=MAX_OPTIONS)]
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT_LENGTH, pattern=fields.NO_NUL)]


def require_not_far_ahead(occurred_at: datetime, now: datetime) -> None:
    if occurred_at - now > MAX_AHEAD:
        raise InvalidInputError("occurred_at: is more than a day ahead; check its zone and unit")


def score_of(correct: bool | None, score: float | None) -> float:
    if score is not None and correct is None:
        return score
    if correct is not None and score is None:
        return float(correct)
    raise InvalidInputError("correct, score: give exactly one of the two")


class _Input(BaseModel, frozen=True, extra="forbid", hide_input_in_errors=True):
    def _fill(self, values: dict[str, Any]) -> None:
        try:
            self.__pydantic_validator__.validate_python(values, self_instance=self)
        except ValidationError as error:
            raise InvalidInputError(fields.explain(error.errors())) from error


class Response(_Input, frozen=True):
    """One answer. Give either `correct` or a `score` from 0 to 1."""

    student_id: fields.Id
    question_id: fields.QuestionId
    correct: Correct | None = None
    score: fields.Score | None = None
    skills: fields.Skills | None = None
    occurred_at: fields.Time | None = None
    event_id: fields.Id | None = None
    duration_s: fields.Seconds | None = None
    hints: fields.Hints | None = None
    context: fields.Context | None = None
    choice: fields.Id | None = None  # the option that the student chose
    course: fields.Id | None = None

    def __init__(
        self,
        /,
        student_id: IdLike | None = None,
        question_id: IdLike | None = None,
        **values: Any,
    ) -> None:
        self._fill({"student_id": student_id, "question_id": question_id, **values})
        score_of(self.correct, self.score)
        if self.occurred_at:
            require_not_far_ahead(self.occurred_at, clock.now())

    def to_event(self, tenant: str) -> ResponseEvent:
        now = clock.stamp(self.occurred_at)
        return ResponseEvent(
            tenant=tenant,
            student_id=self.student_id,
            event_id=self.event_id or os.urandom(16).hex(),
            question_id=self.question_id,
            score=score_of(self.correct, self.score),
            skills=self.skills or (),
            occurred_at=self.occurred_at or now,
            recorded_at=now,
            duration_s=self.duration_s,
            hints=self.hints,
            context=self.context,
            choice=self.choice,
            course=self.course,
        )


class Question(_Input, frozen=True):
    """A catalog entry. Registering it leaves the fields that are None as they were."""

    question_id: fields.QuestionId
    skills: fields.Skills | None = None
    text: Text | None = None
    retired: StrictBool | None = None
    # How many choices a blind guess has. 0: the answer cannot be guessed.
    options: Options | None = None
    # The text of each option, by the name that answers give as their `choice`.
    choices: Annotated[dict[fields.Id, Text], Field(max_length=MAX_OPTIONS)] | None = None
    same_as: fields.QuestionId | None = None  # makes this another id of that question, for good

    def __init__(
        self,
        /,
        question_id: IdLike | None = None,
        skills: Iterable[IdLike] | None = None,
        **values: Any,
    ) -> None:
        self._fill({"question_id": question_id, "skills": skills, **values})


class Skill(_Input, frozen=True):
    """A skill, with a `name` to show and the `prerequisites` to master before it."""

    skill: fields.Id
    name: Text | None = None
    prerequisites: fields.Prerequisites | None = None

    def __init__(self, /, skill: IdLike | None = None, **values: Any) -> None:
        self._fill({"skill": skill, **values})


def each_as[T](kind: type[T], items: Iterable[T | Mapping[str, Any]], name: str) -> list[T]:
    """Takes instances, or mappings of their fields. An error says which item is at fault."""
    if not isinstance(items, Iterable) or isinstance(items, str | Mapping | BaseModel):
        raise InvalidInputError(f"{name}: should be a list of learntrace.{kind.__name__}")
    found = []
    for position, item in enumerate(items):
        try:
            if isinstance(item, kind):
                found.append(item)
            elif isinstance(item, Mapping):
                found.append(kind(**{str(field): value for field, value in item.items()}))
            else:
                raise InvalidInputError(f"should be a learntrace.{kind.__name__}")
        except InvalidInputError as error:
            raise InvalidInputError(f"{name}[{position}]: {error}") from error
    return found
