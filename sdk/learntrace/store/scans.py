"""Queries that pass over a whole log, for training, monitoring, repairs and imports."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import batched
from typing import NamedTuple

from sqlalchemy import case, func, literal_column, select

from learntrace.store.log import LOGGED, Logged
from learntrace.store.tables import answers, responses
from learntrace.store.transaction import KEYS_PER_QUERY, Transaction, Values


class Pool(NamedTuple):
    """Live responses for which one model predicted nearly the same."""

    model_id: str
    pool: float
    responses: int
    right: int
    excess: float  # of the scores over the predictions


def newest_recorded_at(transaction: Transaction) -> datetime | None:
    newest: datetime | None = transaction.execute(
        select(func.max(responses.c.recorded_at))
    ).scalar()
    return newest


def as_folded(
    transaction: Transaction, tenant: str, names: Sequence[str], page: int
) -> Iterator[Sequence[Values]]:
    """The log as it is folded: corrected, with the catalog's `skills`, each student's in order."""
    log = answers.c
    query = (
        select(*(log[name] for name in names))
        .where(log.tenant == tenant)
        .order_by(
            log.student_id,
            log.occurred_at.is_not(None),
            log.occurred_at,
            log.recorded_at,
            log.event_id,
        )
    )
    return transaction.execute(query, execution_options={"yield_per": page}).partitions(page)


def pool_live_predictions(transaction: Transaction, tenant: str, pools: int) -> list[Pool]:
    log = answers.c
    query = (
        select(
            log.model_id,
            func.round(log.predicted * pools).label("pool"),
            func.count(),
            func.sum(case((log.score >= 0.5, 1), else_=0)),
            func.sum(log.score - log.predicted),
        )
        .where(log.tenant == tenant, log.live, log.predicted.is_not(None))
        .group_by(log.model_id, literal_column("pool"))
    )
    return [Pool(*row) for row in transaction.execute(query)]


def to_questions(transaction: Transaction, tenant: str, ids: Collection[str]) -> Iterator[Logged]:
    query = select(*LOGGED.columns).filter_by(tenant=tenant)
    for some in batched(ids, 10 * KEYS_PER_QUERY, strict=False):
        own = query.where(responses.c.question_id.in_(some))
        yield from map(
            Logged._make, transaction.execute(own, execution_options={"yield_per": 10_000})
        )


def inactive(transaction: Transaction, tenant: str, since: datetime) -> dict[str, int]:
    """The students with no answer from then on, and how many they gave."""
    log = responses.c
    latest = func.max(func.coalesce(log.occurred_at, log.recorded_at))
    query = select(log.student_id, func.count()).filter_by(tenant=tenant).group_by(log.student_id)
    return dict(transaction.execute(query.having(latest < since)).all())


class Sent(NamedTuple):
    student_id: str
    event_id: str
    question_id: str
    score: float
    occurred_at: datetime
    context: str | None
    course: str | None


def sent_between(
    transaction: Transaction, tenant: str, start: datetime, end: datetime, in_id: str
) -> list[Sent]:
    """The answers to questions with that in their ids, as they were recorded."""
    log = responses.c
    query = select(*(log[name] for name in Sent._fields)).filter_by(tenant=tenant)
    query = query.where(log.occurred_at.between(start, end), log.question_id.contains(in_id))
    return list(map(Sent._make, transaction.execute(query.order_by(log.recorded_at))))
