"""What travels through Kafka and into `apply`: one versioned JSON object per event."""

import os
from dataclasses import dataclass
from datetime import datetime
from functools import cache, lru_cache
from math import inf
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import quote

from pydantic import Field, TypeAdapter, ValidationError

from learntrace.process import clock
from learntrace.types import fields
from learntrace.types.errors import InvalidInputError

MAX_MESSAGE_BYTES = 65_536
MAX_NAMED_IDS = 50  # so many of the longest still fit a message

Order = tuple[float, float, str]


def order_of(occurred_at: datetime | None, recorded_at: datetime, event_id: str) -> Order:
    """Where an event stands among its student's events. Untimed ones come first."""
    return occurred_at.timestamp() if occurred_at else -inf, recorded_at.timestamp(), event_id


@dataclass(slots=True, kw_only=True)
class _Event:
    version: Literal[1] = 1
    tenant: fields.Tenant = "default"
    recorded_at: fields.Time


@dataclass(slots=True, kw_only=True)
class _AboutResponse(_Event):
    student_id: fields.Id
    event_id: fields.Id
    occurred_at: fields.Time | None

    def __post_init__(self) -> None:
        if self.occurred_at and self.occurred_at > self.recorded_at:
            self.occurred_at = self.recorded_at


@dataclass(slots=True, kw_only=True)
class ResponseEvent(_AboutResponse):
    """A student answered a question. `occurred_at` is null only if the time is unknown."""

    type: Literal["response"] = "response"
    question_id: fields.QuestionId
    score: fields.Score
    skills: fields.Skills = ()
    duration_s: fields.Seconds | None = None
    hints: fields.Hints | None = None
    context: fields.Context | None = None
    choice: fields.Id | None = None
    statement: bool = False  # whether `event_id` is an xAPI statement's, which a void may name
    revises: bool = False  # whether, sent again with another score, it is a regrade
    course: fields.Id | None = None


@dataclass(slots=True, kw_only=True)
class RegradeEvent(_AboutResponse):
    """The response named by `event_id` has a new score. The latest regrade wins."""

    type: Literal["regrade"] = "regrade"
    score: fields.Score


@dataclass(slots=True, kw_only=True)
class RetractionEvent(_AboutResponse):
    """The response named by `event_id` no longer counts. This is final."""

    type: Literal["retraction"] = "retraction"


@dataclass(slots=True, kw_only=True)
class ErasureEvent(_Event):
    """Everything that the student did up to `recorded_at` is removed, and stays removed."""

    type: Literal["erasure"] = "erasure"
    student_id: fields.Id
    # Answers that go too, though a wrong clock has put them after `recorded_at`.
    event_ids: Annotated[tuple[fields.Id, ...], Field(max_length=MAX_NAMED_IDS)] = ()


@dataclass(slots=True, kw_only=True)
class _AboutTenant(_Event):
    student_id: ClassVar[str] = ""
    event_id: fields.Id


@dataclass(slots=True, kw_only=True)
class VoidEvent(_AboutTenant):
    """The xAPI statement named by `event_id` is retracted, whoever its student is."""

    type: Literal["void"] = "void"


@dataclass(slots=True, kw_only=True)
class KeyEvent(_AboutTenant):
    """The question's answers are marked by `key`, or are `void`; with neither, as recorded."""

    type: Literal["question_key"] = "question_key"
    question_id: fields.QuestionId
    key: fields.Id | None = None
    void: bool = False


@dataclass(slots=True, kw_only=True)
class MergeEvent(_AboutTenant):
    """The student `merged` is the student `into`, in the past and from now on."""

    type: Literal["merge"] = "merge"
    merged: fields.Id
    into: fields.Id


@dataclass(slots=True, kw_only=True)
class RenameEvent(_AboutTenant):
    """The skill is called `to`, in the past and from now on."""

    type: Literal["skill_rename"] = "skill_rename"
    skill: fields.Id
    to: fields.Id


@dataclass(slots=True, kw_only=True)
class DeletionEvent(_AboutTenant):
    """All that the tenant recorded up to `recorded_at` is removed, with its catalog and models."""

    type: Literal["tenant_deletion"] = "tenant_deletion"


@dataclass(slots=True, kw_only=True)
class EditEvent(_AboutTenant):
    """Word of a write that went straight to the database, which a restored one may lack."""

    type: Literal["catalog_edit", "model_edit"]


CorrectionEvent = RegradeEvent | RetractionEvent
StudentEvent = ResponseEvent | CorrectionEvent | ErasureEvent
RepairEvent = KeyEvent | MergeEvent | RenameEvent | DeletionEvent | EditEvent
Event = StudentEvent | VoidEvent | RepairEvent


@cache
def _any_event() -> TypeAdapter[Event]:
    """It is slow to make, and an embedded client never needs it."""
    return fields.adapter(Annotated[Event, Field(discriminator="type")])


def fresh(tenant: str) -> dict[str, Any]:
    """What a new event about a tenant starts from."""
    return {"tenant": tenant, "event_id": os.urandom(16).hex(), "recorded_at": clock.now()}


def build(**values: Any) -> Event:
    """An event from unchecked values. The classes themselves check nothing."""
    return fields.checked(_any_event(), values)


def encode(event: Event) -> bytes:
    return _any_event().serializer.to_json(event)


def decode(message: bytes | None) -> Event:
    if not message:
        raise InvalidInputError("the message is empty")
    if len(message) > MAX_MESSAGE_BYTES:
        raise InvalidInputError(f"the message is over the limit of {MAX_MESSAGE_BYTES} bytes")
    try:
        event: Event = _any_event().validator.validate_json(message)
    except ValidationError as error:
        raise InvalidInputError(fields.explain(error.errors())) from error
    return event


def message_key(tenant: str, student_id: str) -> bytes:
    return f"{_escaped(tenant)}/{student_id}".encode()


def student_key(key: bytes) -> bytes:
    """Without the tail that makes a message's key unique, where a topic may be compacted."""
    return key.partition(b"\0")[0]


@lru_cache(maxsize=1024)
def _escaped(tenant: str) -> str:
    return quote(tenant, safe="")


def json_schema() -> dict[str, Any]:
    schema = _any_event().json_schema()
    for kind in schema["$defs"].values():
        if "required" in kind:
            kind["required"] = list(dict.fromkeys(["version", "type", *kind["required"]]))
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
