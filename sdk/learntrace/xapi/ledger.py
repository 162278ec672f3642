"""Where an answer and the statement that voids it meet.

A voiding statement names its target but not the student, and may come first. Both lock the same
row, so whichever comes second sees the other, and yields an ordinary retraction. Sending either
again yields it again, so a crash between this and the recording loses nothing that was accepted.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from learntrace.engine.tracer import Tracer
from learntrace.process import clock
from learntrace.store import statements
from learntrace.store.erasures import blocks
from learntrace.store.statements import Statement
from learntrace.store.transaction import Transaction
from learntrace.types.events import ResponseEvent, RetractionEvent
from learntrace.types.ids import digest


class Settled(NamedTuple):
    events: list[ResponseEvent | RetractionEvent]  # to be recorded
    conflicts: list[ResponseEvent]  # their ids are known with other content


def settle(
    tracer: Tracer, tenant: str, answers: Sequence[ResponseEvent], voids: Collection[str]
) -> Settled:
    def work(transaction: Transaction) -> Settled:
        cutoffs = tracer.erasures(tenant).cutoffs(transaction, {one.student_id for one in answers})
        # An erased student's id must not be written here again. `apply` will block the event.
        named = [one for one in answers if not blocks(cutoffs.get(one.student_id), one.occurred_at)]
        entries = statements.merge(transaction, tenant, _as_rows(tenant, named, voids))
        conflicts = [one for one in named if entries[one.event_id].digest != _digest(one)]
        refused = set(map(id, conflicts))
        now = clock.now()
        # Retractions go first, so that a voided answer never counts for a moment.
        events: list[ResponseEvent | RetractionEvent] = [
            RetractionEvent(
                tenant=tenant,
                student_id=entry.student_id,
                event_id=entry.statement_id,
                occurred_at=now,
                recorded_at=now,
            )
            for entry in entries.values()
            if entry.voided and entry.student_id is not None
        ]
        return Settled(events + [one for one in answers if id(one) not in refused], conflicts)

    return tracer.write(work) if answers or voids else Settled([], [])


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
