"""Removing a student, and the hashed marker that keeps them removed."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import or_

from learntrace.store import tables
from learntrace.store.transaction import Shape, Transaction


class _Marker(NamedTuple):
    tenant: str
    student_hash: str
    cutoff: datetime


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

    def erase(self, transaction: Transaction, student: str, cutoff: datetime) -> None:
        """Deletes the student's events up to the cutoff. States and mastery are `apply`'s job."""
        transaction.upsert(_MARKERS, [_Marker(self._tenant, self._hash(student), cutoff)])
        for table in (tables.responses, tables.corrections, tables.rejects, tables.statements):
            delete = table.delete().filter_by(tenant=self._tenant, student_id=student)
            if (time := table.c.get("occurred_at")) is not None:
                delete = delete.where(or_(time.is_(None), time <= cutoff))
            transaction.execute(delete)

    def _hash(self, student: str) -> str:
        hasher = self._keyed.copy()
        hasher.update(student.encode())
        return hasher.hexdigest()
