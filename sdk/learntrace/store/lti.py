"""The few records that LTI keeps, by kind and name. None is about a student."""

from datetime import datetime
from typing import NamedTuple

from learntrace.store.tables import lti
from learntrace.store.transaction import Shape, Transaction


class Record(NamedTuple):
    kind: str
    name: str
    tenant: str | None = None
    content: str = ""
    expires_at: datetime | None = None


_RECORDS = Shape(lti, Record)


def read(transaction: Transaction, kind: str, name: str | None = None) -> list[Record]:
    return transaction.get(_RECORDS, kind, *([] if name is None else [[name]]))


def add(transaction: Transaction, record: Record) -> bool:
    """Returns False if the name is taken. A writer that loses a race for it starts again."""
    if read(transaction, record.kind, record.name):
        return False
    transaction.insert(_RECORDS, [record])
    transaction.execute(lti.delete().where(lti.c.expires_at < transaction.now()))
    return True


def save(transaction: Transaction, record: Record) -> None:
    transaction.upsert(_RECORDS, [record])


def delete(transaction: Transaction, kind: str, name: str) -> None:
    transaction.delete(_RECORDS, kind, [name])
