"""Student ids that have become other ids, and the moving of their rows."""

from collections.abc import Collection, Mapping
from datetime import datetime
from itertools import batched
from typing import NamedTuple

from sqlalchemy import func, select

from learntrace.store import courses, tables
from learntrace.store.transaction import KEYS_PER_QUERY, Shape, Transaction


class Merge(NamedTuple):
    tenant: str
    student_id: str
    merged_into: str
    merged_at: datetime


class Origin(NamedTuple):
    """What tells two students' answers apart, when they have one id."""

    student_id: str
    event_id: str
    merged_from: str | None
    question_id: str
    score: float
    occurred_at: datetime | None


MERGES = Shape(tables.merges, Merge)
ORIGINS = Shape(tables.responses, Origin)


def of(transaction: Transaction, tenant: str, students: Collection[str]) -> list[Merge]:
    return transaction.get(MERGES, tenant, list(students))


def present(transaction: Transaction, tenant: str, students: Collection[str]) -> dict[str, str]:
    """For those that were merged, the ids that they go by now."""
    return {one.student_id: one.merged_into for one in of(transaction, tenant, students)}


def groups(transaction: Transaction, tenant: str, students: Collection[str]) -> dict[str, Merge]:
    """Every old id of these people, under whichever id each is named."""
    present = {*students, *(merge.merged_into for merge in of(transaction, tenant, students))}
    query = select(*MERGES.columns).filter_by(tenant=tenant)
    return {
        merge.student_id: merge
        for some in batched(present, KEYS_PER_QUERY, strict=False)
        for merge in MERGES.named(
            transaction.execute(query.where(tables.merges.c.merged_into.in_(some)))
        )
    }


def move(transaction: Transaction, merge: Merge, new_ids: Mapping[str, str]) -> None:
    """Gives the old id's responses to the new one, and `new_ids` to those that need them."""
    tenant, old, new, _ = merge
    log = tables.responses
    own = log.update().filter_by(tenant=tenant, student_id=old)
    moved = {"student_id": new, "merged_from": func.coalesce(log.c.merged_from, old)}
    for event_id, new_id in new_ids.items():
        transaction.execute(own.filter_by(event_id=event_id).values(**moved, event_id=new_id))
    transaction.execute(own.values(moved))
    transaction.execute(tables.corrections.delete().filter_by(tenant=tenant, student_id=old))
    courses.move(transaction, tenant, old, new)
    earlier = tables.merges.update().filter_by(tenant=tenant, merged_into=old)
    transaction.execute(earlier.values(merged_into=new))
    transaction.insert(MERGES, [merge])
