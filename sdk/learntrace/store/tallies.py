"""The sums of a tenant's tallies. They are split into shards, so no writer waits for another."""

import secrets
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from sqlalchemy import select

from learntrace.model.steps import Ints
from learntrace.store.tables import responses, sums
from learntrace.store.transaction import Shape, Transaction

# Whoever has locked a shard's row for this tenant, which is nobody's name, owns the shard.
_OWNER = ""
_ROWS_AT_ONCE = 50_000


class _Row(NamedTuple):
    tenant: str
    subject: int
    shard: int
    answers: int = 0
    score: int = 0
    forecast: int = 0
    record: int = 0
    score_score: int = 0
    score_forecast: int = 0
    score_record: int = 0
    forecast_forecast: int = 0
    forecast_record: int = 0
    record_record: int = 0


_SUMS = Shape(sums, _Row)


def read(
    transaction: Transaction, tenant: str, subjects: Collection[int] | None
) -> dict[int, Ints]:
    """Of the subjects that have any sums, or of all."""
    rows = transaction.get(_SUMS, tenant, *([] if subjects is None else [list(subjects)]))
    found: dict[int, Ints] = {}
    if not rows:
        return found
    for row, own in zip(rows, np.array([row[3:] for row in rows], np.int64), strict=True):
        found[row.subject] = found[row.subject] + own if row.subject in found else own
    return found


def add(transaction: Transaction, changes: Mapping[str, Mapping[int, Ints]]) -> None:
    """By tenant, then by subject."""
    if any(changes.values()):
        shard = 0 if transaction.writes_alone else _take_shard(transaction)
        rows = (
            (tenant, subject, shard, *own.tolist())
            for tenant, subjects in changes.items()
            for subject, own in subjects.items()
        )
        transaction.add(_SUMS, _SUMS.named(rows))


def scan(transaction: Transaction, tenant: str) -> Iterator[list[bytes]]:
    """The tallies of the whole log."""
    tally = responses.c.tally
    query = select(tally).where(responses.c.tenant == tenant, tally.is_not(None))
    found = transaction.execute(query, execution_options={"yield_per": _ROWS_AT_ONCE})
    return map(list, found.scalars().partitions())


def _take_shard(transaction: Transaction) -> int:
    """The first that is free. There are as many as there have ever been writers at once."""
    free = select(sums.c.shard).filter_by(tenant=_OWNER, subject=0).order_by(sums.c.shard)
    shard: int | None = transaction.execute(
        free.limit(1).with_for_update(skip_locked=True)
    ).scalar()
    if shard is None:
        shard = secrets.randbits(31)
        transaction.insert(_SUMS, [_Row(_OWNER, 0, shard)])
    return shard
