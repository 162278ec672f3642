"""Open edX tracking logs. A problem is one question, scored by its share of the points."""

from typing import Any

import msgspec

from learntrace import fields
from learntrace.formats.ids import digest, shortened
from learntrace.formats.records import UNGRADED, Answer, Rescore, Skip, checked_as, moment

_CHECK = "problem_check"
_RESCORE = "problem_rescore"
_OVERRIDE = "edx.grades.problem.score_overridden"
_POINTS = {
    _CHECK: ("grade", "max_grade"),
    _RESCORE: ("new_score", "new_total"),
    _OVERRIDE: ("new_weighted_earned", "new_weighted_possible"),
}


class _Context(msgspec.Struct):
    user_id: int | str | None = None
    asides: Any = None


class _Line(msgspec.Struct):
    context: _Context
    event: dict[str, Any] | None = None
    data: dict[str, Any] | None = None
    time: str | None = None
    timestamp: str | None = None


def recognises(record: dict[str, Any]) -> bool:
    logged = "event_type" in record and "event_source" in record
    return logged or (
        "name" in record and isinstance(record.get("context"), dict) and "timestamp" in record
    )


def read(record: dict[str, Any]) -> Answer | Rescore | Skip:
    kind = record.get("event_type", record.get("name"))
    if not isinstance(kind, str) or kind not in _POINTS:
        return Skip("not a graded problem_check")
    source = record.get("event_source") or _at(record, "context", "event_source")
    if kind == _CHECK and source != "server":
        return Skip("the browser's copy of a problem_check")
    line = checked_as(_Line, record)
    event = line.event or line.data or {}
    earned, possible = (checked_as(float | None, event.get(name), name) for name in _POINTS[kind])
    if earned is None or not possible or possible < 0 or _awaits_grader(event):
        return Skip(UNGRADED)
    # An override is logged under the instructor, and names the student in the event.
    student = event.get("user_id") if kind == _OVERRIDE else line.context.user_id
    if student in (None, ""):
        return Skip("an anonymous student")
    student_id = str(checked_as(int | str, student, "user_id"))
    problem = checked_as(str, event.get("problem_id"), "problem_id")
    question_id = shortened(problem, fields.MAX_QUESTION_ID_LENGTH)
    score = min(max(earned / possible, 0.0), 1.0)
    time = moment(line.time or line.timestamp or "")
    if kind != _CHECK:
        return Rescore(student_id, question_id, score, time)
    event_id = digest(f"openedx\n{problem}\n{time.isoformat()}")
    return Answer(event_id, student_id, question_id, score, time, skills=_skills(line.context))


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _awaits_grader(event: dict[str, Any]) -> bool:
    parts = event.get("correct_map")
    return isinstance(parts, dict) and any(_at(part, "queuestate") for part in parts.values())


def _skills(context: _Context) -> tuple[str, ...]:
    tags = _at(context.asides, "tagging_aside", "saved_tags", "learning_outcome")
    names = (name for name in (tags if isinstance(tags, list) else [tags]) if isinstance(name, str))
    return tuple(sorted({shortened(name, fields.MAX_ID_LENGTH) for name in names if name}))
