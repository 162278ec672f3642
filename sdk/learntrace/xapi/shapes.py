"""The parts of a statement that are read. What only adds detail may be anything."""

from typing import Any
from uuid import UUID

from msgspec import Struct, field


class Verb(Struct):
    id: str


class Envelope(Struct):
    actor: dict[str, Any]
    verb: Verb
    object: dict[str, Any]
    id: UUID | None = None


class Account(Struct, rename="camel"):
    name: str | int
    home_page: str | None = None


class Actor(Struct):
    kind: str = field(default="Agent", name="objectType")
    account: Account | None = None
    mbox: str | None = None
    mbox_sha1sum: str | None = None
    openid: str | None = None
    name: Any = None


class Definition(Struct, rename="camel"):
    interaction_type: str | None = None
    type: Any = None
    name: Any = None
    description: Any = None
    choices: Any = None
    correct_responses_pattern: Any = None
    extensions: dict[str, Any] | list[Any] | None = None  # PHP writes an empty object as []


class Activity(Struct, rename="camel"):
    id: str | None = None
    object_type: str | None = None
    definition: Definition | None = None


class Score(Struct):
    raw: float | None = None
    min: float | None = None
    max: float | None = None
    scaled: float | None = None


class Result(Struct):
    score: Score | None = None
    success: bool | None = None
    duration: Any = None
    response: Any = None
    completion: Any = None
    extensions: Any = None


class Related(Struct):
    parent: list[Activity] | Activity | None = None


class Context(Struct, rename="camel"):
    context_activities: Related | None = None
    statement: Any = None
    extensions: dict[str, Any] | list[Any] | None = None


class Statement(Struct):
    actor: Actor
    object: Activity
    result: Result | None = None
    context: Context | None = None
    timestamp: str | None = None
    stored: str | None = None

    @property
    def parents(self) -> list[Activity]:
        related = self.context and self.context.context_activities
        parents = (related and related.parent) or []
        return parents if isinstance(parents, list) else [parents]
