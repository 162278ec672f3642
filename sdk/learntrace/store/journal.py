"""The repairs that this database has applied, and the edits that it has or lacks."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import func, select

from learntrace.store.tables import journal
from learntrace.store.transaction import Shape, Transaction
from learntrace.types.events import RepairEvent


class _Entry(NamedTuple):
    tenant: str
    event_id: str
    kind: str
    recorded_at: datetime
    missing: bool


_JOURNAL = Shape(journal, _Entry)


def add(transaction: Transaction, event: RepairEvent, *, missing: bool = False) -> bool:
    """Returns whether the event is new to it."""
    if transaction.get(_JOURNAL, event.tenant, [event.event_id]):
        return False
    entry = _Entry(event.tenant, event.event_id, event.type, event.recorded_at, missing)
    transaction.insert(_JOURNAL, [entry])
    return True


def missing(transaction: Transaction) -> list[tuple[str, str, int, datetime]]:
    """By tenant and kind: how many edits, and since when."""
    by = journal.c.tenant, journal.c.kind
    query = select(*by, func.count(), func.min(journal.c.recorded_at)).where(journal.c.missing)
    return list(transaction.execute(query.group_by(*by).order_by(*by)))


def forget_missing(transaction: Transaction) -> None:
    transaction.execute(journal.update().where(journal.c.missing).values(missing=False))
