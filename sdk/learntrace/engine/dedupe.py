"""Which of a batch's events change anything."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from math import inf

from learntrace.store import log
from learntrace.store.erasures import Erasures, blocks
from learntrace.store.log import Correction, Corrections
from learntrace.store.transaction import Transaction
from learntrace.types.events import (
    ErasureEvent,
    Event,
    Order,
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
class Intake:
    cutoffs: dict[str, datetime]  # by student, as stored
    corrections: Corrections  # all that are in force, old and new
    erasures: dict[str, datetime] = field(default_factory=dict)  # cutoffs to carry out now
    corrected: dict[str, set[str]] = field(default_factory=dict)  # event ids with new corrections
    responses: dict[str, list[ResponseEvent]] = field(default_factory=dict)  # new to the log
    tags: dict[str, tuple[str, ...]] = field(default_factory=dict)  # those responses' questions

    def is_news(self, student: str) -> bool:
        return student in self.responses or student in self.corrected or student in self.erasures


def sift(
    transaction: Transaction,
    tenant: str,
    erasures: Erasures,
    events: Sequence[Event],
    students: Sequence[str],
    last: Mapping[str, Order],
    counts: Applied,
) -> Intake:
    """`students` names everyone who may be folded. `last` ends the logs of those with events."""
    # A log holds nothing from before its cutoff, so no cutoff blocks a response past its end.
    in_doubt = {
        event.student_id
        for event in events
        if not isinstance(event, ResponseEvent)
        or not event.occurred_at
        or not -inf < last[event.student_id][0] <= event.occurred_at.timestamp()
    }.union(students - last.keys())
    intake = Intake(
        erasures.cutoffs(transaction, in_doubt), log.read_corrections(transaction, tenant, students)
    )
    for event in events:
        if isinstance(event, ErasureEvent):
            _take_erasure(intake, event)
            counts.stored += 1
    cutoffs = intake.cutoffs | intake.erasures
    responses = []
    for event in events:
        if isinstance(event, ErasureEvent):
            continue
        if cutoffs and blocks(cutoffs.get(event.student_id), event.occurred_at):
            counts.erased += 1
        elif isinstance(event, ResponseEvent):
            responses.append(event)
        else:
            _take_correction(intake, event, counts)
    _take_responses(intake, responses, log.find(transaction, tenant, responses), counts)
    return intake


def _take_erasure(intake: Intake, event: ErasureEvent) -> None:
    # A repeated erasure is carried out again: the student may have rejects that came since.
    student = event.student_id
    earlier = intake.erasures.get(student) or intake.cutoffs.get(student) or event.recorded_at
    cutoff = intake.erasures[student] = max(earlier, event.recorded_at)
    intake.corrections[student] = {
        event_id: correction
        for event_id, correction in intake.corrections.get(student, {}).items()
        if not blocks(cutoff, correction.occurred_at)
    }


def _take_correction(
    intake: Intake, event: RegradeEvent | RetractionEvent, counts: Applied
) -> None:
    score = event.score if isinstance(event, RegradeEvent) else None
    correction = Correction(score, event.occurred_at, event.recorded_at)
    in_force = intake.corrections.setdefault(event.student_id, {})
    known = in_force.get(event.event_id)
    if known and known.precedence >= correction.precedence:
        counts.duplicates += 1
        return
    in_force[event.event_id] = correction
    intake.corrected.setdefault(event.student_id, set()).add(event.event_id)
    counts.stored += 1


def _take_responses(
    intake: Intake, responses: list[ResponseEvent], logged: log.Contents, counts: Applied
) -> None:
    for event in responses:
        key = event.student_id, event.event_id
        content = event.question_id, event.score, event.occurred_at
        known = logged.setdefault(key, content)
        if known is not content and blocks(intake.erasures.get(event.student_id), known[2]):
            known = logged[key] = content  # the id is free again
        if known is content:
            intake.responses.setdefault(event.student_id, []).append(event)
            if not intake.tags.get(event.question_id):
                intake.tags[event.question_id] = event.skills
            counts.stored += 1
        elif known[:2] == content[:2]:
            counts.duplicates += 1
        else:
            counts.conflicts.append(event)
