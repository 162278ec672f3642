"""A student's responses as a fold takes them: corrected, tagged and in order."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from learntrace.engine.dedupe import News
from learntrace.engine.scope import Scope
from learntrace.model.state import Answer
from learntrace.store import log
from learntrace.store.catalog import Key
from learntrace.store.log import Correction, Logged
from learntrace.types.events import Order, ResponseEvent, order_of

_make = tuple.__new__  # takes half the time of calling the class


class Step(NamedTuple):
    """A response that counts, with its corrections made and the catalog's skills."""

    order: Order
    event_id: str
    answer: Answer
    choice: str | None


def whole_steps(
    news: News,
    students: Sequence[str],
    logs: Mapping[str, list[Logged]] | None = None,
) -> dict[str, list[Step]]:
    """All that counts for each student: the log, and the news."""
    scope = news.scope
    logs = log.read(scope.transaction, scope.tenant, students) if logs is None else logs
    unread = [student for student in students if student not in news.students]
    corrections = log.read_corrections(scope.transaction, scope.tenant, unread)
    scope.look_up(row.question_id for rows in logs.values() for row in rows)
    whole = {}
    for student in students:
        rows = logs.get(student, [])
        if erasure := news.erasures.get(student):
            rows = [row for row in rows if row.event_id not in erasure.event_ids]
        in_force = corrections.get(student) or news.corrections.get(student)
        whole[student] = steps_of(scope, [*rows, *news.responses.get(student, ())], in_force)
    return whole


def marked(
    response: ResponseEvent | Logged, correction: Correction | None, key: Key | None
) -> float | None:
    """The score that counts, if the response does. The view of answers says the same in SQL."""
    if correction and (correction.score is None or not key or correction.recorded_at > key.since):
        return correction.score
    if key and key.void:
        return None
    if key and key.option is not None and response.choice is not None:
        return float(response.choice == key.option)
    return correction.score if correction else response.score


def steps_of(
    scope: Scope,
    responses: Iterable[ResponseEvent | Logged],
    corrections: Mapping[str, Correction] | None,
) -> list[Step]:
    steps, entries = [], scope.entries
    for response in responses:
        entry = entries[response.question_id]
        score: float | None = response.score
        if corrections or entry.key:
            score = marked(response, (corrections or {}).get(response.event_id), entry.key)
        if score is None:
            continue
        order = order_of(response.occurred_at, response.recorded_at, response.event_id)
        answer = (
            entry.same_as or response.question_id,
            entry.skills,
            score,
            order[0] if response.occurred_at else None,
            response.duration_s,
            response.hints,
            entry.guess,
        )
        steps.append(
            _make(Step, (order, response.event_id, _make(Answer, answer), response.choice))
        )
    steps.sort()
    return steps
