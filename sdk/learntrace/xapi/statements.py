"""Reads one xAPI statement, as Moodle, H5P and Open edX send it. Only used fields are checked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid5

from learntrace.types import fields
from learntrace.types.errors import InvalidInputError
from learntrace.types.ids import digest, shortened
from learntrace.types.records import (
    UNGRADED,
    Answer,
    Skip,
    Void,
    checked_as,
    clamped,
    moment,
)
from learntrace.xapi import details, moodle, openedx
from learntrace.xapi.shapes import Actor, Definition, Envelope, Result, Score, Statement

ANSWERED = "http://adlnet.gov/expapi/verbs/answered"
EVALUATED = "https://w3id.org/xapi/acrossx/verbs/evaluated"
VOIDED = "http://adlnet.gov/expapi/verbs/voided"

_NAMESPACE = UUID("5d1c6e0a-7f0b-4c55-9a43-6b2f1e8d90c7")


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

    def read(
        self, record: Any, parts: Sequence[bool] = ()
    ) -> tuple[str | None, Answer | Void | Skip]:
        """The statement's id, if it has or implies one, and what it means.

        `parts` are the results of an Open edX problem's parts.
        """
        record = unwrapped(record)
        envelope: Envelope = checked_as(Envelope, record)
        given_id = str(envelope.id) if envelope.id else None
        if envelope.verb.id == VOIDED:
            if envelope.object.get("objectType") != "StatementRef":
                raise InvalidInputError("a voiding statement's object should be a StatementRef")
            return given_id, Void(str(checked_as(UUID, envelope.object.get("id"), "object.id")))
        if envelope.verb.id not in (ANSWERED, EVALUATED, *self.verbs):
            return given_id, Skip("the verb does not mark an answer")
        meaning = self._answer(given_id, checked_as(Statement, record), parts)
        return meaning.event_id if isinstance(meaning, Answer) else given_id, meaning

    def _answer(
        self, given_id: str | None, statement: Statement, parts: Sequence[bool]
    ) -> Answer | Skip:
        if reason := _why_no_question(statement):
            return Skip(reason)
        result, is_open_edx = statement.result or Result(), openedx.sent(statement)
        score = _score(result, points_only=is_open_edx)
        if score is None:
            return Skip(UNGRADED)
        if result.completion is False and not result.response and not score:
            return Skip("left blank")
        student = self._student(statement.actor)
        if isinstance(student, Skip):
            return student
        written = statement.timestamp or statement.stored
        time = moment(written) if written else None
        question, attempt = statement.object.id or "", moodle.attempt_of(statement)
        # Moodle sends no id, but an attempt has each question once. Elsewhere, without a time, a
        # resend cannot be told from a second try, and so both count.
        if is_derived := given_id is None and bool(attempt or time):
            marks = *_identity(statement.actor), question, attempt or score, time
            given_id = str(uuid5(_NAMESPACE, digest("\n".join(map(str, marks)))))
        response = openedx.ticked(result.response) if is_open_edx else result.response
        answer = Answer(
            given_id,
            shortened(student, fields.MAX_ID_LENGTH),
            shortened(question, fields.MAX_QUESTION_ID_LENGTH),
            openedx.own_score(statement, score, parts) if is_open_edx else score,
            time,
            details.seconds(result.duration),
            details.choice(statement.object, response),
            hints=details.hints(result),
            course=details.course(statement),
            revises=is_derived and bool(attempt),
            about=details.description(statement.object),
        )
        return moodle.amended(answer, statement) if attempt else answer

    def _student(self, actor: Actor) -> str | Skip:
        if actor.kind == "Group":
            return Skip("the actor is a group")
        scope, name = _identity(actor)
        # H5P makes the first up anew for each statement, and sends the second without an address.
        if name.startswith("not-trackable-") or (actor.mbox and "@" not in name):
            return Skip("an anonymous student")
        if actor.mbox and not actor.account:
            user, _, domain = re.sub("(?i)^mailto:", "", name).rpartition("@")
            return f"{user}@{domain.lower()}"
        return name if scope in ("", (self.site or "").rstrip("/")) else f"{scope}|{name}"


def _identity(actor: Actor) -> tuple[str, str]:
    if actor.account and actor.account.name != "":
        return (actor.account.home_page or "").rstrip("/"), str(actor.account.name)
    if actor.mbox:
        return "", actor.mbox.removeprefix("mailto:")
    if actor.mbox_sha1sum:
        return "sha1", actor.mbox_sha1sum.lower()
    if actor.openid:
        return "", actor.openid
    raise InvalidInputError("the actor should have an account, mbox, mbox_sha1sum or openid")


def _why_no_question(statement: Statement) -> str | None:
    """Of a parent and its parts, H5P's parts count, and Open edX's parent, which has the score."""
    activity = statement.object
    definition = activity.definition or Definition()
    is_h5p = any("h5p.org/x-api/" in str(key) for key in definition.extensions or ())
    if activity.object_type not in (None, "Activity", "GroupActivity"):
        return "the object is no activity"
    if definition.interaction_type == "compound" or (is_h5p and not definition.interaction_type):
        return "a set of questions, which count one by one"
    if openedx.is_part(statement):
        return "a part of a problem, which counts as a whole"
    if activity.id in (None, "", "undefined"):
        return "the question has no id"
    return None


def _score(result: Result, points_only: bool) -> float | None:
    """Points come before `scaled`, which Moodle stretches to run from -1 to 1."""
    score = result.score or Score()
    least = max(score.min or 0.0, 0.0)  # below zero are penalties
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
