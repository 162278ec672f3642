"""How far the consumer has got in each partition. It is written with the events that it covers."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select

from learntrace.store import tables
from learntrace.store.transaction import Shape, Transaction


class Position(NamedTuple):
    topic_id: str
    partition_id: int
    topic: str
    next_offset: int = 0
    expired: int = 0
    newest_event_at: datetime | None = None


_POSITIONS = Shape(tables.positions, Position)


def read(transaction: Transaction, topic_id: str) -> dict[int, Position]:
    return {row.partition_id: row for row in transaction.get(_POSITIONS, topic_id)}


def lock(
    transaction: Transaction, topic_id: str, topic: str, partitions: list[int]
) -> dict[int, Position]:
    """The positions of these partitions, which no other worker can then change until we commit."""
    rows = transaction.get(_POSITIONS, topic_id, sorted(partitions), lock=True)
    if len(rows) < len(partitions):
        new = [Position(topic_id, partition, topic) for partition in sorted(partitions)]
        transaction.insert_missing(_POSITIONS, new)
        return lock(transaction, topic_id, topic, partitions)
    return {row.partition_id: row for row in rows}


def save(transaction: Transaction, positions: list[Position]) -> None:
    transaction.upsert(_POSITIONS, positions)


def read_by_name(transaction: Transaction, topic: str) -> list[Position]:
    """More than one `topic_id` means that the topic was deleted and created again."""
    return _POSITIONS.named(transaction.execute(select(*_POSITIONS.columns).filter_by(topic=topic)))


def forget_losses(transaction: Transaction, topic: str, topic_id: str) -> None:
    table = tables.positions
    transaction.execute(table.delete().where(table.c.topic == topic, table.c.topic_id != topic_id))
    transaction.execute(table.update().filter_by(topic_id=topic_id).values(expired=0))
