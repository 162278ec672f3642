"""The changes that listeners read, and what has been announced of each skill."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import func, select

from learntrace.store import tables
from learntrace.store.transaction import Shape, Transaction
from learntrace.types.changes import Cause, Change, ChangeKind

KEPT_FOR = timedelta(days=30)
# Names in the table of serials.
LATEST, PUBLISHED, EXPIRED = "latest", "published", "expired"
_KEPT_US, _HOUR_US = KEPT_FOR // timedelta.resolution, 3_600_000_000


class Announced(NamedTuple):
    tenant: str
    student_id: str
    skill: str
    status: int = 0
    change_id: str = ""


class ChangeRow(NamedTuple):
    serial: int
    tenant: str
    change_id: str
    kind: str
    student_id: str
    skill: str
    changed_at: datetime
    cause: str


class _Serial(NamedTuple):
    name: str
    tenant: str
    serial: int


ANNOUNCED = Shape(tables.announced, Announced)
_CHANGES = Shape(tables.changes, ChangeRow)
_SERIALS = Shape(tables.serials, _Serial)
_COLUMNS = tables.changes.c


def read_announced(transaction: Transaction, tenant: str, *keys: Sequence[str]) -> list[Announced]:
    return transaction.get(ANNOUNCED, tenant, *keys)


def append(transaction: Transaction, rows: Sequence[ChangeRow], now: datetime) -> None:
    """Numbers the rows under a lock that the commit ends, so none appears behind a reader.

    Serials follow the clock, in microseconds, so those of a restored database are new too.
    """
    if not (found := transaction.get(_SERIALS, LATEST, lock=True)):
        transaction.insert(_SERIALS, found := [_Serial(LATEST, "", 0)])
    latest, now_us = found[0].serial, int(now.timestamp() * 1e6)
    first = max(latest + 1, now_us)
    transaction.insert(_CHANGES, _CHANGES.named((n, *row[1:]) for n, row in enumerate(rows, first)))
    set_serial(transaction, LATEST, first + len(rows) - 1)
    if latest // _HOUR_US < first // _HOUR_US:
        _expire(transaction, now_us - _KEPT_US)


def read(transaction: Transaction, tenant: str | None, after: int, most: int) -> list[Change]:
    query = select(*_CHANGES.columns).where(_COLUMNS.serial > after).order_by(_COLUMNS.serial)
    query = query if tenant is None else query.filter_by(tenant=tenant)
    return [
        Change(id_, str(serial), ChangeKind(kind), student, skill, at, Cause(cause), tenant)
        for serial, tenant, id_, kind, student, skill, at, cause in transaction.execute(
            query.limit(most)
        )
    ]


def serial(transaction: Transaction, name: str, tenant: str = "") -> int:
    return next((row.serial for row in transaction.get(_SERIALS, name, [tenant])), 0)


def set_serial(transaction: Transaction, name: str, value: int) -> None:
    transaction.upsert(_SERIALS, [_Serial(name, "", value)])


def _expire(transaction: Transaction, before: int) -> None:
    is_old = _COLUMNS.serial < before
    newest = select(_COLUMNS.tenant, func.max(_COLUMNS.serial)).group_by(_COLUMNS.tenant)
    if rows := [_Serial(EXPIRED, *row) for row in transaction.execute(newest.where(is_old))]:
        transaction.upsert(_SERIALS, rows)
        transaction.execute(tables.changes.delete().where(is_old))
