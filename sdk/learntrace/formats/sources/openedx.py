"""Open edX tracking logs. A problem is one question, scored by its share of the points."""

from typing import Any

import msgspec
from pydantic import TypeAdapter

from learntrace.types import fields
from learntrace.types.errors import InvalidInputError
from learntrace.types.ids import digest, shortened
from learntrace.types.records import (
    UNGRADED,
    Answer,
    Description,
    Rescore,
    Skip,
    checked_as,
    choice_of,
    clamped,
    moment,
    plain_text,
)

_CHECK = "problem_check"
_RESCORE = "problem_rescore"
_OVERRIDE = "edx.grades.problem.score_overridden"
_POINTS = {
    _CHECK: ("grade", "max_grade"),
    _RESCORE: ("new_score", "new_total"),
    _OVERRIDE: ("new_weighted_earned", "new_weighted_possible"),
}
_EARNING = ("correct", "partially-correct")  # as in Open edX, any other state earns nothing
_STUDENT: TypeAdapter[str] = TypeAdapter(fields.Id)


class _Context(msgspec.Struct):
    user_id: int | str | None = None
    asides: Any = None
    course_id: Any = None
    module: Any = None


class _Line(msgspec.Struct):
    context: _Context = msgspec.field(default_factory=_Context)
    username: str | None = None
    event: dict[str, Any] | None = None
    data: dict[str, Any] | None = None
    time: str | None = None
    timestamp: str | None = None


def _kind_and_source(record: dict[str, Any]) -> tuple[Any, Any]:
    """Log lines and in-process events keep these in different places."""
    source = record.get("event_source") or _at(record, "context", "event_source")
    return record.get("event_type", record.get("name")), source


def recognises(record: dict[str, Any]) -> bool:
    kind, source = _kind_and_source(record)
    in_process = all(isinstance(record.get(key), dict) for key in ("context", "data"))
    return kind == _CHECK or bool(kind and (source or in_process))


def read(record: dict[str, Any]) -> Answer | Rescore | Skip:
    kind, source = _kind_and_source(record)
    if not isinstance(kind, str) or kind not in _POINTS:
        return Skip("not a graded problem_check")
    if kind == _CHECK and source != "server":
        if source not in ("browser", "mobile", None):
            raise InvalidInputError("event_source should be server, browser or mobile")
        return Skip("the browser's copy of a problem_check")
    line = checked_as(_Line, record)
    event = line.event or line.data or {}
    earned, possible = (checked_as(float | None, event.get(name), name) for name in _POINTS[kind])
    if earned is None or not possible or possible < 0 or _awaits_grader(event):
        return Skip(UNGRADED)
    # An override is logged under the instructor, and names the student in the event.
    student = event.get("user_id") if kind == _OVERRIDE else line.context.user_id
    if student is None and kind == _CHECK:
        student = line.username
    if student in (None, ""):
        return Skip("an anonymous student")
    student_id = fields.checked(_STUDENT, student, "user_id")
    problem = checked_as(str, event.get("problem_id"), "problem_id")
    question_id = shortened(problem, fields.MAX_QUESTION_ID_LENGTH)
    score = clamped(earned / possible)
    time = moment(line.time or line.timestamp or "")
    if kind != _CHECK:
        return Rescore(student_id, question_id, score, time)
    event_id = digest(f"openedx\n{problem}\n{time.isoformat()}")
    parts = _parts(event, "submission")
    texts = [*(_at(part, "question") for part in parts), _at(line.context.module, "display_name")]
    text = next(filter(None, map(plain_text, texts)), None)
    return Answer(
        event_id,
        student_id,
        question_id,
        score if event.get("attempts") in (1, "1") else _own_score(event, possible, score),
        time,
        choice=_choice(parts),
        skills=_skills(line.context),
        course=plain_text(line.context.course_id, fields.MAX_ID_LENGTH),
        about=Description(text) if text else None,
    )


def _own_score(event: dict[str, Any], possible: float, grade: float) -> float:
    """After the first attempt, the grade may be the highest, the first or the average so far."""
    marks = [
        (str(_at(part, "correctness") or "").lower(), _at(part, "npoints"))
        for part in _parts(event, "correct_map")
    ]
    if not marks or not all(correctness for correctness, _ in marks):
        return grade
    if all(mark == ("correct", None) for mark in marks):
        return 1.0
    points = (
        checked_as(float, int(correctness in _EARNING) if given is None else given, "npoints")
        for correctness, given in marks
    )
    return clamped(sum(points) / possible)


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _parts(event: dict[str, Any], name: str) -> list[Any]:
    return list(given.values()) if isinstance(given := event.get(name), dict) else []


def _awaits_grader(event: dict[str, Any]) -> bool:
    return any(_at(part, "queuestate") for part in _parts(event, "correct_map"))


def _choice(parts: list[Any]) -> str | None:
    """Only a problem with one part, and options to pick from, has one."""
    match parts:
        case [{"input_type": "choicegroup" | "checkboxgroup" | "optioninput", "answer": answer}]:
            return choice_of(answer if isinstance(answer, list) else [answer])
    return None


def _skills(context: _Context) -> tuple[str, ...]:
    tags = _at(context.asides, "tagging_aside", "saved_tags", "learning_outcome")
    names = (name for name in (tags if isinstance(tags, list) else [tags]) if isinstance(name, str))
    return tuple(sorted({shortened(name, fields.MAX_ID_LENGTH) for name in names if name}))
