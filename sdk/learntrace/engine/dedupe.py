"""The first stage of `apply`: drops repeats and erased students' events, and keeps the news."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from math import inf

from learntrace.engine.scope import Scope
from learntrace.store import log
from learntrace.store.catalog import Tags
from learntrace.store.erasures import blocks
from learntrace.store.log import Correction, Corrections, Logged
from learntrace.store.states import Stored
from learntrace.types.events import (
    ErasureEvent,
    Event,
    RegradeEvent,
    ResponseEvent,
    RetractionEvent,
)


@dataclass(slots=True)
class Applied:
    """What became of a batch. Each event is counted once."""

    stored: int = 0
    duplicates: int = 0
    erased: int = 0  # blocked by an erasure of their student
    # Responses whose id the log holds with another question or score. The log's version stays.
    conflicts: list[ResponseEvent] = field(default_factory=list)


@dataclass(slots=True)
class News:
    """What a batch changes, by student."""

    responses: dict[str, list[ResponseEvent]] = field(default_factory=dict)
    corrected: Corrections = field(default_factory=dict)
    erasures: dict[str, datetime] = field(default_factory=dict)  # cutoffs to carry out now
    tags: dict[str, Tags] = field(default_factory=dict)  # of those responses' questions
    # What was read on the way.
    students: Collection[str] = ()  # whom the events name
    corrections: Corrections = field(default_factory=dict)  # all theirs in force, old and new
    cutoffs: dict[str, datetime] = field(default_factory=dict)  # as stored

    def __contains__(self, student: str) -> bool:
        return student in self.responses or student in self.corrected or student in self.erasures


def dedupe(scope: Scope, events: Sequence[Event], counts: Applied) -> News:
    if not events:
        return News()
    students = {event.student_id for event in events}
    news = News(
        students=students,
        corrections=log.read_corrections(scope.transaction, scope.tenant, sorted(students)),
        cutoffs=scope.erasures.cutoffs(scope.transaction, _maybe_erased(events, scope.stored)),
    )
    for event in events:
        if isinstance(event, ErasureEvent):
            _take_erasure(news, event)
            counts.stored += 1
    cutoffs = news.cutoffs | news.erasures
    responses = []
    for event in events:
        if isinstance(event, ErasureEvent):
            continue
        if cutoffs and blocks(cutoffs.get(event.student_id), event.occurred_at):
            counts.erased += 1
        elif isinstance(event, ResponseEvent):
            responses.append(event)
        else:
            _take_correction(news, event, counts)
    _take_responses(news, responses, log.find(scope.transaction, scope.tenant, responses), counts)
    return news


def _maybe_erased(events: Sequence[Event], stored: Mapping[str, Stored]) -> set[str]:
    """A log holds nothing from before its cutoff, so no cutoff blocks a response past its end."""
    ends = {student: one.state.last[0] for student, one in stored.items() if one.state}
    return {
        event.student_id
        for event in events
        if not isinstance(event, ResponseEvent)
        or not event.occurred_at
        or not -inf < ends.get(event.student_id, -inf) <= event.occurred_at.timestamp()
    }


def _take_erasure(news: News, event: ErasureEvent) -> None:
    # A repeated erasure is carried out again: the student may have rejects that came since.
    student = event.student_id
    earlier = news.erasures.get(student) or news.cutoffs.get(student) or event.recorded_at
    cutoff = news.erasures[student] = max(earlier, event.recorded_at)
    news.corrections[student] = {
        event_id: correction
        for event_id, correction in news.corrections.get(student, {}).items()
        if not blocks(cutoff, correction.occurred_at)
    }


def _take_correction(news: News, event: RegradeEvent | RetractionEvent, counts: Applied) -> None:
    student, event_id = event.student_id, event.event_id
    score = event.score if isinstance(event, RegradeEvent) else None
    new = Correction(event.tenant, student, event_id, score, event.occurred_at, event.recorded_at)
    in_force = news.corrections.setdefault(student, {})
    if event_id in in_force and in_force[event_id].precedence >= new.precedence:
        counts.duplicates += 1
    else:
        in_force[event_id] = news.corrected.setdefault(student, {})[event_id] = new
        counts.stored += 1


def _take_responses(
    news: News,
    responses: list[ResponseEvent],
    logged: Mapping[tuple[str, str], Logged],
    counts: Applied,
) -> None:
    # An erasure in this batch frees the ids that it deletes.
    taken: dict[tuple[str, str], Logged | ResponseEvent] = {
        key: row
        for key, row in logged.items()
        if not blocks(news.erasures.get(row.student_id), row.occurred_at)
    }
    for event in responses:
        key = event.student_id, event.event_id
        if (first := taken.get(key)) is None:
            taken[key] = event
            news.responses.setdefault(event.student_id, []).append(event)
            if not news.tags.get(event.question_id):
                news.tags[event.question_id] = event.skills
            counts.stored += 1
        elif (first.question_id, first.score) == (event.question_id, event.score):
            counts.duplicates += 1
        else:
            counts.conflicts.append(event)
