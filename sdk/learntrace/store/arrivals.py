"""Counts of what live senders have sent, for whoever sets them up."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import func, select

from learntrace.store.tables import arrivals
from learntrace.store.transaction import Shape, Transaction
from learntrace.types.fields import MAX_ID_LENGTH

KEPT_FOR = timedelta(days=7)


class Arrivals(NamedTuple):
    sender: str
    outcome: str
    records: int
    last_hour: datetime


class _Row(NamedTuple):
    tenant: str
    hour: datetime
    sender: str
    outcome: str
    records: int


_ARRIVALS = Shape(arrivals, _Row)
_expired_in: dict[str, datetime] = {}


def add(transaction: Transaction, tenant: str, counts: Mapping[tuple[str, str], int]) -> None:
    """By sender and outcome."""
    hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    fitting = {(one[:MAX_ID_LENGTH], what[:MAX_ID_LENGTH]): n for (one, what), n in counts.items()}
    transaction.add(_ARRIVALS, sorted(_Row(tenant, hour, *key, n) for key, n in fitting.items()))
    if _expired_in.get(tenant) != hour:
        old = arrivals.c.tenant == tenant, arrivals.c.hour < hour - KEPT_FOR
        transaction.execute(arrivals.delete().where(*old))
        _expired_in[tenant] = hour


def read(transaction: Transaction, tenant: str) -> list[Arrivals]:
    by, hour = (arrivals.c.sender, arrivals.c.outcome), arrivals.c.hour
    query = select(*by, func.sum(arrivals.c.records), func.max(hour)).group_by(*by).order_by(*by)
    query = query.where(arrivals.c.tenant == tenant, hour > datetime.now(UTC) - KEPT_FOR)
    return [Arrivals(one, what, int(n), last) for one, what, n, last in transaction.execute(query)]
