"""The response log and its corrections."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import batched
from math import inf
from typing import NamedTuple

from sqlalchemy import case, func, literal_column, select

from learntrace.process.clock import TICK
from learntrace.store.tables import answers, corrections, responses
from learntrace.store.transaction import KEYS_PER_QUERY, Shape, Transaction, Values
from learntrace.types.events import CorrectionEvent, Order, ResponseEvent, order_of


class ResponseRow(NamedTuple):
    tenant: str
    student_id: str
    event_id: str
    question_id: str
    score: float
    occurred_at: datetime | None
    recorded_at: datetime
    duration_s: float | None
    hints: int | None
    context: str | None
    predicted: float | None
    model_id: str
    live: bool
    choice: str | None
    tally: bytes | None
    merged_from: str | None
    course: str | None


class Logged(NamedTuple):
    """What a fold needs of a response."""

    student_id: str
    event_id: str
    question_id: str
    score: float
    occurred_at: datetime | None
    recorded_at: datetime
    duration_s: float | None
    hints: int | None
    choice: str | None
    tally: bytes | None

    @property
    def order(self) -> Order:
        return order_of(self.occurred_at, self.recorded_at, self.event_id)


class Tallied(NamedTuple):
    tenant: str
    student_id: str
    event_id: str
    tally: bytes | None


class Correction(NamedTuple):
    tenant: str
    student_id: str
    event_id: str
    score: float | None  # None: retracted
    occurred_at: datetime | None
    recorded_at: datetime

    @property
    def precedence(self) -> tuple[bool, Order, float]:
        """A retraction is final. Of several regrades, the latest wins."""
        return self.score is None, order_of(self.occurred_at, self.recorded_at, ""), self.score or 0

    @property
    def outlasted_at(self) -> datetime:
        """The first time at which another regrade wins."""
        return self.recorded_at + TICK


class Pool(NamedTuple):
    """Live responses for which one model predicted nearly the same."""

    model_id: str
    pool: float
    responses: int
    right: int
    excess: float  # of the scores over the predictions


# By student, then by the id of the response that they correct.
type Corrections = dict[str, dict[str, Correction]]

RESPONSES = Shape(responses, ResponseRow)
CORRECTIONS = Shape(corrections, Correction)
TALLIES = Shape(responses, Tallied)
_LOGGED = Shape(responses, Logged)


def read(transaction: Transaction, tenant: str, students: Values) -> Mapping[str, list[Logged]]:
    """Each student's responses as they were first recorded, in no order."""
    logs = defaultdict(list)
    for row in transaction.get(_LOGGED, tenant, students):
        logs[row.student_id].append(row)
    return logs


def read_from(transaction: Transaction, tenant: str, student: str, start: Order) -> list[Logged]:
    """That response and the later ones. The database passes over the rest; no index has times."""
    log, is_timed = responses.c, start[0] > -inf
    since = datetime.fromtimestamp(start[0] if is_timed else start[1], UTC) - 10 * TICK
    untimed_or_later = log.occurred_at.is_not(None) | (log.recorded_at >= since)
    query = select(*_LOGGED.columns).filter_by(tenant=tenant, student_id=student)
    rows = transaction.execute(
        query.where(log.occurred_at >= since if is_timed else untimed_or_later)
    )
    return [row for row in _LOGGED.named(rows) if row.order >= start]


def answered(
    transaction: Transaction, tenant: str, students: Values, question_ids: Collection[str]
) -> Iterator[tuple[str, str]]:
    """The pairs of these students and these questions that the log has."""
    log = responses.c
    query = select(log.student_id, log.question_id).distinct().filter_by(tenant=tenant)
    if len(question_ids) <= KEYS_PER_QUERY:
        query = query.where(log.question_id.in_(list(question_ids)))
    for some in batched(students, KEYS_PER_QUERY, strict=False) if question_ids else ():
        found = transaction.execute(query.where(log.student_id.in_(some))).all()
        yield from ((student, id_) for student, id_ in found if id_ in question_ids)


def find(
    transaction: Transaction, tenant: str, events: Collection[ResponseEvent | CorrectionEvent]
) -> dict[tuple[str, str], Logged]:
    """What the log holds under these events' students and ids."""
    students = [event.student_id for event in events]
    event_ids = [event.event_id for event in events]
    rows = transaction.get(_LOGGED, tenant, students, event_ids)
    return {(row.student_id, row.event_id): row for row in rows}


def read_corrections(transaction: Transaction, tenant: str, students: Values) -> Corrections:
    found: Corrections = {}
    for row in transaction.get(CORRECTIONS, tenant, students):
        found.setdefault(row.student_id, {})[row.event_id] = row
    return found


def newest_recorded_at(transaction: Transaction) -> datetime | None:
    """It scans the whole log."""
    newest: datetime | None = transaction.execute(
        select(func.max(responses.c.recorded_at))
    ).scalar()
    return newest


def scan(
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
    """It scans the tenant's log."""
    query = select(*_LOGGED.columns).filter_by(tenant=tenant)
    for some in batched(ids, 10 * KEYS_PER_QUERY, strict=False):
        own = query.where(responses.c.question_id.in_(some))
        yield from map(
            Logged._make, transaction.execute(own, execution_options={"yield_per": 10_000})
        )


def inactive(transaction: Transaction, tenant: str, since: datetime) -> dict[str, int]:
    """The students with no answer from then on, and how many they gave. It scans the log."""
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
    """The answers to questions with that in their ids, as they were recorded. It scans the log."""
    log = responses.c
    query = select(*(log[name] for name in Sent._fields)).filter_by(tenant=tenant)
    query = query.where(log.occurred_at.between(start, end), log.question_id.contains(in_id))
    return list(map(Sent._make, transaction.execute(query.order_by(log.recorded_at))))
