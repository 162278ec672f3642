"""Where an answer and the statement that voids it meet.

A voiding statement names its target but not the student, and may come first. Both lock the same
row, so whichever comes second sees the other, and yields an ordinary retraction.
"""

from collections.abc import Collection, Sequence

from learntrace.engine.dedupe import Applied
from learntrace.process import clock
from learntrace.store import statements
from learntrace.store.erasures import Erasures, blocks
from learntrace.store.statements import Statement
from learntrace.store.transaction import Transaction
from learntrace.types.events import ResponseEvent, RetractionEvent, StudentEvent, VoidEvent
from learntrace.types.ids import digest


def settle(
    transaction: Transaction,
    erasures: Erasures,
    events: Sequence[StudentEvent | VoidEvent],
    counts: Applied,
) -> list[StudentEvent]:
    """One tenant's events, with retractions for voids, and without the statements in conflict."""
    others = [event for event in events if not isinstance(event, VoidEvent)]
    answers = [one for one in others if isinstance(one, ResponseEvent) and one.statement]
    if not answers and len(others) == len(events):
        return others
    tenant, voids = events[0].tenant, {one.event_id for one in events if isinstance(one, VoidEvent)}
    # An erased student's id must not be written here again.
    cutoffs = erasures.cutoffs(transaction, {one.student_id for one in answers})
    keys = ((one.student_id, one.event_id) for one in answers if one.student_id in cutoffs)
    erased = erasures.answers(transaction, keys)
    named = [
        one
        for one in answers
        if not blocks(cutoffs.get(one.student_id), one.occurred_at)
        and (one.student_id, one.event_id) not in erased
    ]
    entries = statements.merge(transaction, tenant, _as_rows(tenant, named, voids))
    refused = {
        id(one): one
        for one in named
        if not one.revises and entries[one.event_id].digest != _digest(one)
    }
    for answer in refused.values():
        counts.refuse(answer)
    now = clock.now()
    retractions = (
        RetractionEvent(
            tenant=tenant,
            student_id=entry.student_id,
            event_id=entry.statement_id,
            occurred_at=now,
            recorded_at=now,
        )
        for entry in entries.values()
        if entry.voided and entry.student_id is not None
    )
    # Retractions go first, so that a voided answer never counts for a moment.
    return [*retractions, *(one for one in others if id(one) not in refused)]


def _digest(answer: ResponseEvent) -> str:
    return digest(f"{answer.student_id}\0{answer.question_id}\0{answer.score}")


def _as_rows(
    tenant: str, answers: Sequence[ResponseEvent], voids: Collection[str]
) -> dict[str, Statement]:
    rows = {target: Statement(tenant, target, None, None, voided=True) for target in voids}
    for answer in reversed(answers):  # the first answer under an id keeps it
        key = answer.event_id
        rows[key] = Statement(tenant, key, answer.student_id, _digest(answer), key in voids)
    return rows
