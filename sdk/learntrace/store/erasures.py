"""Removing a student, and the hashed markers that keep them and their answers removed."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import or_

from learntrace.store import courses, log, tables
from learntrace.store.transaction import Shape, Transaction


class Erasure(NamedTuple):
    cutoff: datetime
    event_ids: set[str]  # of the answers that it removes


class _Marker(NamedTuple):
    tenant: str
    student_hash: str  # or that of a student and an event id
    cutoff: datetime


_NAMING = (
    tables.corrections,
    tables.rejects,
    tables.statements,
    tables.announced,
    tables.changes,
)
_MARKERS = Shape(tables.erasures, _Marker)


def blocks(cutoff: datetime | None, occurred_at: datetime | None) -> bool:
    return cutoff is not None and (occurred_at is None or occurred_at <= cutoff)


class Erasures:
    """One tenant's markers."""

    def __init__(self, key: bytes, tenant: str) -> None:
        self._tenant = tenant
        self._keyed = hashlib.blake2s(tenant.encode() + b"\0", key=key, digest_size=16)

    def cutoffs(self, transaction: Transaction, students: Iterable[str]) -> dict[str, datetime]:
        student_of = {self._hash(student): student for student in students}
        found = transaction.get(_MARKERS, self._tenant, list(student_of))
        return {student_of[marker.student_hash]: marker.cutoff for marker in found}

    def answers(
        self, transaction: Transaction, keys: Iterable[tuple[str, str]]
    ) -> set[tuple[str, str]]:
        """The pairs of student and event id that were erased. A retry brings them a new time."""
        key_of = {"\0".join(key): key for key in keys}
        return {key_of[found] for found in self.cutoffs(transaction, key_of)}

    def erase(self, transaction: Transaction, student: str, erasure: Erasure) -> None:
        """Deletes the student's events. States and mastery are `apply`'s job."""
        cutoff, event_ids = erasure.cutoff, sorted(erasure.event_ids)
        names = [student, *(f"{student}\0{event_id}" for event_id in event_ids)]
        markers = [_Marker(self._tenant, self._hash(name), cutoff) for name in names]
        transaction.upsert(_MARKERS, markers)
        for shape in (log.RESPONSES, log.CORRECTIONS):
            transaction.delete(shape, self._tenant, student, event_ids)
        courses.drop_unanswered(transaction, self._tenant, student)
        for table in _NAMING:
            delete = table.delete().filter_by(tenant=self._tenant, student_id=student)
            if (time := table.c.get("occurred_at")) is not None:
                delete = delete.where(or_(time.is_(None), time <= cutoff))
            transaction.execute(delete)

    def _hash(self, name: str) -> str:
        hasher = self._keyed.copy()
        hasher.update(name.encode())
        return hasher.hexdigest()
