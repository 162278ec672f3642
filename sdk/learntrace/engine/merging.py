"""One person with several student ids: the log is moved once, and later events follow it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace

from learntrace.engine.dedupe import Applied, Key
from learntrace.store import log, merges, states, tenants
from learntrace.store.erasures import Erasures, blocks
from learntrace.store.log import Correction
from learntrace.store.merges import Merge, Origin
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import Transaction
from learntrace.types.changes import Cause
from learntrace.types.events import ErasureEvent, MergeEvent, ResponseEvent, StudentEvent
from learntrace.types.fields import MAX_ID_LENGTH
from learntrace.types.ids import shortened


@dataclass(slots=True, kw_only=True)
class Forwarded(ResponseEvent):
    merged_from: str


def merge(
    transaction: Transaction, tenant: Tenant, erasures: Erasures, event: MergeEvent
) -> list[str]:
    """Returns the students to refold."""
    name, old, at = tenant.tenant, event.merged, event.recorded_at
    known = {
        one.student_id: one.merged_into for one in merges.of(transaction, name, {old, event.into})
    }
    new = known.get(event.into, event.into)
    cutoffs = erasures.cutoffs(transaction, {old, new}).values()
    if old in known or old == new or any(blocks(cutoff, at) for cutoff in cutoffs):
        return []
    states.void(transaction, name, [old, new], Cause.MERGE)
    theirs = {row.event_id: row for row in transaction.get(merges.ORIGINS, name, [new])}
    corrections = log.read_corrections(transaction, name, [old, new])
    moved, new_ids = corrections.get(old, {}), {}
    for row in transaction.get(merges.ORIGINS, name, [old]):
        if twin := theirs.get(row.event_id):
            new_ids[row.event_id] = _apart(row.merged_from or old, row.event_id)
            if twin[3:] == row[3:]:  # one answer that was recorded under both ids counts once
                moved[row.event_id] = Correction(name, old, row.event_id, None, at, at)
    merges.move(transaction, Merge(name, old, new, at), new_ids)
    rows = (
        one._replace(student_id=new, event_id=new_ids.get(id_, id_)) for id_, one in moved.items()
    )
    in_force = corrections.get(new, {})
    winners = [one for one in rows if one.precedence >= in_force.get(one.event_id, one).precedence]
    transaction.upsert(log.CORRECTIONS, winners)
    tenants.save(transaction, tenant._replace(merged_at=at))
    return [old, new]


def forward(
    transaction: Transaction,
    tenant: str,
    events: Sequence[StudentEvent],
    groups: Mapping[str, Merge],
    counts: Applied,
) -> list[StudentEvent]:
    """The events as they must be applied. Two ids of one person may have used one event id."""
    into = {one.merged_into: one.merged_into for one in groups.values()}
    into |= {old: one.merged_into for old, one in groups.items()}
    keys = {
        (into[event.student_id], event_id)
        for event in events
        if event.student_id in into and not isinstance(event, ErasureEvent)
        for event_id in (event.event_id, _apart(event.student_id, event.event_id))
    }
    logged = (
        transaction.get(merges.ORIGINS, tenant, *map(list, zip(*keys, strict=True))) if keys else []
    )
    taken: dict[Key, Origin] = {row[:2]: row for row in logged}
    found: list[StudentEvent] = []
    for event in events:
        if (student := into.get(sender := event.student_id)) is None:
            found.append(event)
        elif isinstance(event, ErasureEvent):
            found += _erasures(transaction, event, student, groups)
        else:
            event_id, apart = event.event_id, _apart(sender, event.event_id)
            event_id = apart if (student, apart) in taken else event_id
            if isinstance(event, ResponseEvent):
                own = Origin(
                    student, event_id, sender, event.question_id, event.score, event.occurred_at
                )
                first = taken.setdefault((student, event_id), own)
                if (first.merged_from or student) != sender and first[3:] != own[3:]:
                    event_id, taken[student, apart] = apart, own
            stand_in = replace(event, student_id=student, event_id=event_id)
            if isinstance(event, ResponseEvent) and sender != student:
                values = {field.name: getattr(stand_in, field.name) for field in fields(stand_in)}
                stand_in = Forwarded(**values, merged_from=sender)
            found.append(stand_in)
            counts.stand_ins[id(event)] = stand_in
    return found


def forget(
    transaction: Transaction, events: Sequence[StudentEvent], groups: Mapping[str, Merge]
) -> None:
    """Deletes the merges that these events erase."""
    for event in events:
        one = groups.get(event.student_id)
        if one and isinstance(event, ErasureEvent) and one.merged_at <= event.recorded_at:
            transaction.delete(merges.MERGES, one.tenant, [one.student_id])


def _erasures(
    transaction: Transaction, event: ErasureEvent, student: str, groups: Mapping[str, Merge]
) -> Iterator[ErasureEvent]:
    """One for each of the person's ids. An old id's names the answers that it gave away."""
    rows = transaction.get(merges.ORIGINS, event.tenant, [student])
    yield replace(event, student_id=student)
    for old in (id_ for id_, one in groups.items() if one.merged_into == student):
        own = (row.event_id.removeprefix(f"{old}/") for row in rows if row.merged_from == old)
        yield replace(event, student_id=old, event_ids=tuple(own))


def _apart(student: str, event_id: str) -> str:
    return shortened(f"{student}/{event_id}", MAX_ID_LENGTH)
