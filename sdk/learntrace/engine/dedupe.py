"""The first stage of `apply`: drops repeats and erased students' events, and keeps the news."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from learntrace.engine.scope import Scope
from learntrace.store import log
from learntrace.store.catalog import Tags
from learntrace.store.erasures import Erasure, blocks
from learntrace.store.log import Correction, Corrections, Logged
from learntrace.store.transaction import Transaction
from learntrace.types.events import (
    CorrectionEvent,
    ErasureEvent,
    RegradeEvent,
    ResponseEvent,
    StudentEvent,
)
from learntrace.types.fields import united
from learntrace.types.results import Outcome

type Key = tuple[str, str]  # a student, and an event id


@dataclass(slots=True)
class Applied:
    """What became of a batch. Each event is counted once."""

    stored: int = 0
    corrected: int = 0  # those of them that are corrections
    duplicates: int = 0
    erased: int = 0  # blocked by an erasure of their student
    # Responses whose id the log holds with other content. The log's version stays.
    conflicts: list[ResponseEvent] = field(default_factory=list)
    outcomes: dict[int, Outcome] = field(default_factory=dict)  # by `id`, where not plain
    deferred: list[tuple[str, str]] = field(default_factory=list)  # tenants and students to refold
    stand_ins: dict[int, object] = field(default_factory=dict)  # by `id`: what was applied instead

    def outcome(self, event: object) -> Outcome:
        return self.outcomes.get(id(self.stand_ins.get(id(event), event)), Outcome.RECORDED)

    def refuse(self, event: ResponseEvent) -> None:
        self.conflicts.append(event)
        self.outcomes[id(event)] = Outcome.CONFLICT


@dataclass(slots=True)
class News:
    """What a batch changes in one tenant, by student."""

    scope: Scope
    responses: dict[str, list[ResponseEvent]] = field(default_factory=dict)
    corrected: Corrections = field(default_factory=dict)
    erasures: dict[str, Erasure] = field(default_factory=dict)  # to carry out now
    tags: dict[str, Tags] = field(default_factory=dict)  # of those responses' questions
    # What was read on the way.
    students: Collection[str] = ()  # whom the events name
    corrections: Corrections = field(default_factory=dict)  # all theirs in force, old and new
    cutoffs: dict[str, datetime] = field(default_factory=dict)  # as stored
    logged: Mapping[Key, Logged] = field(default_factory=dict)  # under the events' ids

    def __contains__(self, student: str) -> bool:
        return student in self.responses or student in self.corrected or student in self.erasures


def dedupe(
    scopes: Sequence[Scope], events: Sequence[Sequence[StudentEvent]], counts: Applied
) -> list[News]:
    """`events` has each scope's own. Every query serves all the scopes."""
    together, tenants = scopes[0].transaction.together, [scope.tenant for scope in scopes]
    students = [{event.student_id for event in own} for own in events]
    named = [[event for event in own if not isinstance(event, ErasureEvent)] for own in events]
    doubtful = [(one, one.maybe_erased(own)) for one, own in zip(scopes, students, strict=True)]
    batch = []
    for scope, own, whom, corrections, cutoffs, kept, logged in zip(
        scopes,
        events,
        students,
        together(log.read_corrections, zip(tenants, map(sorted, students), strict=True)),
        together(read_cutoffs, doubtful),
        named,
        together(log.find, zip(tenants, named, strict=True)),
        strict=True,
    ):
        news = News(scope, students=whom, corrections=corrections, cutoffs=cutoffs, logged=logged)
        if cutoffs or len(kept) < len(own):
            kept = _spared(news, own, counts)
        _take(news, kept, counts)
        batch.append(news)
    return batch


def read_cutoffs(
    transaction: Transaction, scope: Scope, students: list[str]
) -> dict[str, datetime]:
    return scope.erasures.cutoffs(transaction, students)


def outcome_beside(first: Logged | ResponseEvent, event: ResponseEvent) -> Outcome:
    """Of a response whose id is taken. The very same event may just be delivered again."""
    other_choice = first.choice and event.choice and first.choice != event.choice
    if other_choice or (first.question_id, first.score) != (event.question_id, event.score):
        return Outcome.CONFLICT
    return Outcome.RECORDED if first.recorded_at == event.recorded_at else Outcome.DUPLICATE


def _spared(
    news: News, events: Sequence[StudentEvent], counts: Applied
) -> list[ResponseEvent | CorrectionEvent]:
    """Notes what is to be erased, and returns the events that no erasure reaches."""
    scope, cutoffs, others = news.scope, dict(news.cutoffs), []
    doomed: dict[str, set[str]] = {}
    for event in events:
        if isinstance(event, ErasureEvent):
            # A repeated erasure is carried out again: the student may have rejects that came since.
            student = event.student_id
            cutoffs[student] = max(cutoffs.get(student, event.recorded_at), event.recorded_at)
            doomed.setdefault(student, set()).update(event.event_ids)
            counts.stored += 1
        else:
            others.append(event)
    for student, rows in log.read(scope.transaction, scope.tenant, sorted(doomed)).items():
        doomed[student] |= {
            row.event_id for row in rows if blocks(cutoffs[student], row.occurred_at)
        }
    keys = ((event.student_id, event.event_id) for event in others if event.student_id in cutoffs)
    marked = scope.erasures.answers(scope.transaction, keys)
    for event in others:
        student, is_answer = event.student_id, isinstance(event, ResponseEvent)
        is_new = (student, event.event_id) not in marked
        if is_answer and is_new and blocks(cutoffs.get(student), event.occurred_at):
            doomed.setdefault(student, set()).add(event.event_id)

    def is_erased(one: ResponseEvent | CorrectionEvent | Correction) -> bool:
        return (
            blocks(cutoffs.get(one.student_id), one.occurred_at)
            or one.event_id in doomed.get(one.student_id, ())
            or (one.student_id, one.event_id) in marked
        )

    for student, event_ids in doomed.items():
        news.erasures[student] = Erasure(cutoffs[student], event_ids)
        in_force = news.corrections.get(student, {}).items()
        news.corrections[student] = {id_: one for id_, one in in_force if not is_erased(one)}
    erased = dict.fromkeys(map(id, filter(is_erased, others)), Outcome.ERASED)
    spared = [event for event in others if id(event) not in erased]
    counts.outcomes |= erased
    counts.erased += len(others) - len(spared)
    return spared


def _take(
    news: News,
    events: list[ResponseEvent | CorrectionEvent],
    counts: Applied,
) -> None:
    taken: dict[Key, Logged | ResponseEvent] = dict(news.logged)
    corrections = []
    for event in events:
        if not isinstance(event, ResponseEvent):
            corrections.append(event)
        elif (first := taken.get(key := (event.student_id, event.event_id))) is None:
            taken[key] = event
            news.responses.setdefault(event.student_id, []).append(event)
            if (known := news.tags.setdefault(event.question_id, event.skills)) != event.skills:
                news.tags[event.question_id] = united(known, event.skills)
            counts.stored += 1
        elif event.revises and first.recorded_at != event.recorded_at:
            counts.outcomes[id(event)] = _take_revision(news, event, first, counts)
        elif (outcome := outcome_beside(first, event)) is Outcome.CONFLICT:
            counts.refuse(event)
        else:
            counts.outcomes[id(event)] = outcome
            counts.duplicates += 1
    for event in corrections:
        outcome = _take_correction(news, event, counts)
        is_matched = (event.student_id, event.event_id) in taken
        counts.outcomes[id(event)] = outcome if is_matched else Outcome.UNMATCHED


def _take_revision(
    news: News, event: ResponseEvent, first: Logged | ResponseEvent, counts: Applied
) -> Outcome:
    """The first mark, sent again, is taken for an old message and not for a return to it."""
    student, event_id, at = event.student_id, event.event_id, event.recorded_at
    in_force = news.corrections.get(student, {}).get(event_id)
    if event.score in (first.score, in_force and in_force.score) or at < first.recorded_at:
        counts.duplicates += 1
        return Outcome.DUPLICATE
    regrade = RegradeEvent(
        tenant=event.tenant,
        student_id=student,
        event_id=event_id,
        score=event.score,
        occurred_at=at,
        recorded_at=at,
    )
    return _take_correction(news, regrade, counts)


def _take_correction(news: News, event: CorrectionEvent, counts: Applied) -> Outcome:
    student, event_id = event.student_id, event.event_id
    score = event.score if isinstance(event, RegradeEvent) else None
    new = Correction(event.tenant, student, event_id, score, event.occurred_at, event.recorded_at)
    in_force = news.corrections.setdefault(student, {})
    if (old := in_force.get(event_id)) and old.precedence >= new.precedence:
        counts.duplicates += 1
        return Outcome.RECORDED if old.score == score else Outcome.SUPERSEDED
    in_force[event_id] = news.corrected.setdefault(student, {})[event_id] = new
    counts.stored += 1
    counts.corrected += 1
    return Outcome.RECORDED
