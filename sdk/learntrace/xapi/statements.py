"""Reads one xAPI statement, as Moodle, H5P and Open edX send it. Only used fields are checked."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid5

import msgspec
from msgspec import Struct, field

from learntrace.types import fields
from learntrace.types.errors import InvalidInputError
from learntrace.types.ids import digest, shortened
from learntrace.types.records import (
    UNGRADED,
    Answer,
    Skip,
    Void,
    checked_as,
    choice_of,
    clamped,
    moment,
)

ANSWERED = "http://adlnet.gov/expapi/verbs/answered"
EVALUATED = "https://w3id.org/xapi/acrossx/verbs/evaluated"
VOIDED = "http://adlnet.gov/expapi/verbs/voided"

_NAMESPACE = UUID("5d1c6e0a-7f0b-4c55-9a43-6b2f1e8d90c7")


class _Verb(Struct):
    id: str


class _Envelope(Struct):
    actor: dict[str, Any]
    verb: _Verb
    object: dict[str, Any]
    id: UUID | None = None


class _Account(Struct, rename="camel"):
    name: str | int
    home_page: str | None = None


class _Actor(Struct):
    kind: str = field(default="Agent", name="objectType")
    account: _Account | None = None
    mbox: str | None = None
    mbox_sha1sum: str | None = None
    openid: str | None = None


class _Definition(Struct, rename="camel"):
    interaction_type: str | None = None
    extensions: dict[str, Any] | list[Any] | None = None  # PHP writes an empty object as []


class _Activity(Struct, rename="camel"):
    id: str | None = None
    object_type: str | None = None
    definition: _Definition | None = None


class _Score(Struct):
    raw: float | None = None
    min: float | None = None
    max: float | None = None
    scaled: float | None = None


class _Result(Struct):
    score: _Score | None = None
    success: bool | None = None
    duration: Any = None
    response: Any = None


class _Related(Struct):
    parent: list[_Activity] | _Activity | None = None


class _Context(Struct, rename="camel"):
    context_activities: _Related | None = None
    extensions: dict[str, Any] | list[Any] | None = None


class _Statement(Struct):
    actor: _Actor
    object: _Activity
    result: _Result | None = None
    context: _Context | None = None
    timestamp: str | None = None
    stored: str | None = None


def unwrapped(record: Any) -> Any:
    """The statement inside an H5P browser event, or a record exported from an LRS."""
    for key in ("data", "statement"):
        if isinstance(record, dict) and "verb" not in record:
            record = record.get(key, record)
    return record


def recognises(record: dict[str, Any]) -> bool:
    statement = unwrapped(record)
    return isinstance(statement, dict) and "verb" in statement and "actor" in statement


def is_voiding(record: Any) -> bool:
    match unwrapped(record):
        case {"verb": {"id": verb}}:
            return bool(verb == VOIDED)
    return False


@dataclass(frozen=True)
class StatementReader:
    """Accounts at `site` go by their bare name. `verbs` mark answers besides the usual two."""

    site: str | None = None
    verbs: tuple[str, ...] = ()

    def read(self, record: Any) -> tuple[str | None, Answer | Void | Skip]:
        """The statement's id, if it has or implies one, and what it means."""
        record = unwrapped(record)
        envelope: _Envelope = checked_as(_Envelope, record)
        given_id = str(envelope.id) if envelope.id else None
        if envelope.verb.id == VOIDED:
            if envelope.object.get("objectType") != "StatementRef":
                raise InvalidInputError("a voiding statement's object should be a StatementRef")
            return given_id, Void(str(checked_as(UUID, envelope.object.get("id"), "object.id")))
        if envelope.verb.id not in (ANSWERED, EVALUATED, *self.verbs):
            return given_id, Skip("the verb does not mark an answer")
        meaning = self._answer(given_id, checked_as(_Statement, record))
        return meaning.event_id if isinstance(meaning, Answer) else given_id, meaning

    def _answer(self, given_id: str | None, statement: _Statement) -> Answer | Skip:
        if reason := _why_no_question(statement):
            return Skip(reason)
        result = statement.result or _Result()
        score = _score(result, points_only=_is_from_open_edx(statement))
        if score is None:
            return Skip(UNGRADED)
        student = self._student(statement.actor)
        if isinstance(student, Skip):
            return student
        written = statement.timestamp or statement.stored
        time = moment(written) if written else None
        question = statement.object.id or ""
        # Moodle sends no id, but an attempt has each question once. Elsewhere, without a time, a
        # resend cannot be told from a second try, and so both count.
        attempts = [p.id for p in _parents(statement) if p.id and "attempt.php?" in p.id]
        if given_id is None and (attempts or time):
            marks = (
                *_identity(statement.actor),
                question,
                attempts[0] if attempts else score,
                time,
            )
            given_id = str(uuid5(_NAMESPACE, digest("\n".join(map(str, marks)))))
        return Answer(
            given_id,
            shortened(student, fields.MAX_ID_LENGTH),
            shortened(question, fields.MAX_QUESTION_ID_LENGTH),
            score,
            time,
            _seconds(result.duration),
            _choice(statement.object, result.response),
        )

    def _student(self, actor: _Actor) -> str | Skip:
        if actor.kind == "Group":
            return Skip("the actor is a group")
        scope, name = _identity(actor)
        # H5P makes the first up anew for each statement, and sends the second without an address.
        if name.startswith("not-trackable-") or (actor.mbox and "@" not in name):
            return Skip("an anonymous student")
        return name if scope in ("", (self.site or "").rstrip("/")) else f"{scope}|{name}"


def _identity(actor: _Actor) -> tuple[str, str]:
    if actor.account and actor.account.name != "":
        return (actor.account.home_page or "").rstrip("/"), str(actor.account.name)
    if actor.mbox:
        return "", actor.mbox.removeprefix("mailto:")
    if actor.mbox_sha1sum:
        return "sha1", actor.mbox_sha1sum.lower()
    if actor.openid:
        return "", actor.openid
    raise InvalidInputError("the actor should have an account, mbox, mbox_sha1sum or openid")


def _parents(statement: _Statement) -> list[_Activity]:
    related = statement.context and statement.context.context_activities
    parents = (related and related.parent) or []
    return parents if isinstance(parents, list) else [parents]


def _is_from_open_edx(statement: _Statement) -> bool:
    extensions = (statement.context and statement.context.extensions) or ()
    return any(
        "/xapi/openedx/" in str(key) or "/openedx/event-routing" in str(key) for key in extensions
    )


def _why_no_question(statement: _Statement) -> str | None:
    """Of a parent and its parts, H5P's parts count, and Open edX's parent, which has the score."""
    activity = statement.object
    definition = activity.definition or _Definition()
    is_h5p = any("h5p.org/x-api/" in str(key) for key in definition.extensions or ())
    if activity.object_type not in (None, "Activity", "GroupActivity"):
        return "the object is no activity"
    if definition.interaction_type == "compound" or (is_h5p and not definition.interaction_type):
        return "a set of questions, which count one by one"
    if any(parent.object_type == "GroupActivity" for parent in _parents(statement)):
        return "a part of a problem, which counts as a whole"
    if activity.id in (None, "", "undefined"):
        return "the question has no id"
    return None


def _score(result: _Result, points_only: bool) -> float | None:
    """Points come before `scaled`, which Moodle stretches to run from -1 to 1."""
    score = result.score or _Score()
    least = score.min or 0.0
    if score.max is not None and score.max <= least:
        return None
    if score.raw is not None and score.max is not None:
        share = (score.raw - least) / (score.max - least)
    elif points_only:
        return None
    elif score.scaled is not None:
        share = score.scaled
    else:
        return None if result.success is None else float(result.success)
    return clamped(share)


def _choice(question: _Activity, response: object) -> str | None:
    """What a student wrote freely is no option, and may be personal."""
    kind = question.definition and question.definition.interaction_type
    if kind not in (None, "choice", "true-false", "numeric") or not isinstance(response, str | int):
        return None
    return choice_of(str(response).split("[,]"))


def _seconds(duration: object) -> float | None:
    with suppress(msgspec.ValidationError):
        seconds = msgspec.convert(duration, timedelta).total_seconds()
        return seconds if 0 <= seconds <= fields.MAX_DURATION_S else None
    return None
