"""Kafka messages that could not be read. They are kept whole, so that they can be tried again."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select, tuple_

from learntrace.store import tables
from learntrace.store.transaction import Transaction

_KEY = list(tables.rejects.primary_key)


class Reject(NamedTuple):
    topic_id: str
    partition_id: int
    message_offset: int
    message_key: bytes | None
    message: bytes | None
    reason: str
    sent_at: datetime
    # Whom it seems to be about, so that an export or erasure finds it.
    tenant: str | None
    student_id: str | None


def save(transaction: Transaction, rejects: list[Reject]) -> None:
    transaction.upsert(tables.rejects, rejects)


def read_page(transaction: Transaction, after: Reject | None, most: int) -> list[Reject]:
    query = select(tables.rejects).order_by(*_KEY).limit(most)
    if after:
        query = query.where(tuple_(*_KEY) > tuple_(*after[:3]))
    return [Reject(*row) for row in transaction.execute(query)]


def delete(transaction: Transaction, rejects: list[Reject]) -> None:
    keys = [reject[:3] for reject in rejects]
    transaction.execute(tables.rejects.delete().where(tuple_(*_KEY).in_(keys)))
