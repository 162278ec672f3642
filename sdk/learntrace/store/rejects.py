"""Kafka messages that could not be read. They are kept whole, so that they can be tried again."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import func, select, tuple_

from learntrace.store import tables
from learntrace.store.transaction import Shape, Transaction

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

    @property
    def key(self) -> tuple[str, int, int]:
        return self.topic_id, self.partition_id, self.message_offset


_REJECTS = Shape(tables.rejects, Reject)


def count(transaction: Transaction) -> int:
    return transaction.execute(select(func.count()).select_from(tables.rejects)).scalar_one()


def save(transaction: Transaction, rejects: list[Reject]) -> None:
    transaction.upsert(_REJECTS, rejects)


def read_page(transaction: Transaction, after: Reject | None, most: int) -> list[Reject]:
    query = select(*_REJECTS.columns).order_by(*_KEY).limit(most)
    if after:
        query = query.where(tuple_(*_KEY) > tuple_(*after.key))
    return _REJECTS.named(transaction.execute(query))


def delete(transaction: Transaction, rejects: list[Reject]) -> None:
    keys = [reject.key for reject in rejects]
    transaction.execute(tables.rejects.delete().where(tuple_(*_KEY).in_(keys)))
