"""Caliper 1.1 and 1.2. An answer is the grading of an attempt at one item."""

from collections.abc import Iterable, Iterator
from typing import Any

from learntrace.types import fields
from learntrace.types.errors import InvalidInputError
from learntrace.types.ids import digest, shortened
from learntrace.types.records import (
    UNGRADED,
    Answer,
    Description,
    Skip,
    checked_as,
    choice_of,
    clamped,
    moment,
    plain_text,
)
from learntrace.xapi import details

MOST_REMEMBERED = 50_000
_OPTIONS = ("MultipleChoiceResponse", "MultipleResponseResponse", "TrueFalseResponse")

type Entity = dict[str, Any]


def is_envelope(record: Any) -> bool:
    return isinstance(record, dict) and "sensor" in record and isinstance(record.get("data"), list)


def recognises(record: Entity) -> bool:
    return is_envelope(record) or "/ctx/caliper/" in str(record.get("@context"))


def unpacked(records: Iterable[Any]) -> Iterator[Any]:
    for record in records:
        yield from record["data"] if is_envelope(record) else [record]


class CaliperReader:
    """An event may name an entity by its id alone, so this remembers those that were described."""

    def __init__(self) -> None:
        self._entities: dict[str, Entity] = {}
        self._choices: dict[str, str | None] = {}  # by attempt

    def read(self, record: Any) -> Answer | Skip:
        if not isinstance(record, dict) or not isinstance(record.get("type"), str):
            raise InvalidInputError("should be a Caliper event or entity, with a type")
        if len(self._entities) > MOST_REMEMBERED:
            self._entities.clear()
            self._choices.clear()
        if "action" not in record:
            self._entity(record)
            return Skip("the description of an entity")
        subject, made = self._entity(record.get("object")), self._entity(record.get("generated"))
        if made.get("type") in _OPTIONS and (attempt := self._entity(made.get("attempt"))):
            given = made.get("values") or [made.get("value") or ""]
            self._choices[attempt["id"]] = choice_of(given) if isinstance(given, list) else None
        if record["action"] != "Graded":
            return Skip("not a grade")
        return self._answer(record, subject, made)

    def _answer(self, event: Entity, attempt: Entity, score: Entity) -> Answer | Skip:
        student, item = (self._entity(attempt.get(role)) for role in ("assignee", "assignable"))
        if not student or not item:
            return Skip("the attempt names no student or no item")
        if item.get("type", "AssessmentItem" if "isPartOf" in attempt else "") != "AssessmentItem":
            return Skip("a whole assessment, whose items count one by one")
        given = checked_as(float | None, score.get("scoreGiven"), "scoreGiven")
        most = checked_as(float | None, score.get("maxScore", item.get("maxScore")), "maxScore")
        if given is None or not most or most < 0:
            return Skip(UNGRADED)
        started, ended = (attempt.get(f"{end}AtTime") for end in ("started", "ended"))
        time = moment(str(ended or event.get("eventTime")))
        lasted = (
            f"PT{(time - moment(str(started))).total_seconds()}S" if started and ended else None
        )
        course = self._entity(event.get("group")).get("id")
        text = plain_text(item.get("description")) or plain_text(item.get("name"))
        return Answer(
            digest(f"caliper\n{attempt['id']}\n{item['id']}\n{attempt.get('count', 1)}"),
            shortened(student["id"], fields.MAX_ID_LENGTH),
            shortened(item["id"], fields.MAX_QUESTION_ID_LENGTH),
            clamped(given / most),
            time,
            details.seconds(attempt.get("duration") or lasted),
            self._choices.get(attempt["id"]),
            course=course and shortened(course, fields.MAX_ID_LENGTH),
            revises=True,
            about=Description(text) if text else None,
        )

    def _entity(self, given: object) -> Entity:
        """Empty, or with a text for its id."""
        entity = given if isinstance(given, dict) else {"id": given}
        if not isinstance(id_ := entity.get("id"), str) or not id_:
            return {}
        self._entities[id_] = self._entities.get(id_, {}) | entity
        return self._entities[id_]
