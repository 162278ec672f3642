"""The response log and its corrections."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime
from itertools import batched
from math import inf
from typing import NamedTuple

from sqlalchemy import func, select

from learntrace.process.clock import TICK
from learntrace.store.tables import corrections, responses
from learntrace.store.transaction import KEYS_PER_QUERY, Shape, Transaction, Values
from learntrace.types.events import CorrectionEvent, Order, ResponseEvent, order_of

# These bound a refold's memory. A short log still has a state to write.
ANSWERS_AT_ONCE, LEAST_WEIGHT = 50_000, 25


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


# By student, then by the id of the response that they correct.
type Corrections = dict[str, dict[str, Correction]]

RESPONSES = Shape(responses, ResponseRow)
CORRECTIONS = Shape(corrections, Correction)
TALLIES = Shape(responses, Tallied)
LOGGED = Shape(responses, Logged)


def read(transaction: Transaction, tenant: str, students: Values) -> Mapping[str, list[Logged]]:
    """Each student's responses as they were first recorded, in no order."""
    logs = defaultdict(list)
    for row in transaction.get(LOGGED, tenant, students):
        logs[row.student_id].append(row)
    return logs


def in_groups(transaction: Transaction, tenant: str, students: Collection[str]) -> list[list[str]]:
    """To read and fold at once. Like lengths go together, as the longest sets the waves."""
    if len(students) < 2:
        return [[student] for student in students]
    lengths = dict.fromkeys(sorted(students), 0)
    query = select(responses.c.student_id, func.count()).filter_by(tenant=tenant)
    for some in batched(list(lengths), KEYS_PER_QUERY, strict=False):
        own = query.where(responses.c.student_id.in_(some)).group_by(responses.c.student_id)
        lengths.update(transaction.execute(own).all())
    groups: list[list[str]] = []
    room = 0
    for student in sorted(lengths, key=lengths.__getitem__):
        if (room := room - max(lengths[student], LEAST_WEIGHT)) < 0:
            groups.append([])
            room = ANSWERS_AT_ONCE - lengths[student]
        groups[-1].append(student)
    return [sorted(group) for group in groups]


def read_from(transaction: Transaction, tenant: str, student: str, start: Order) -> list[Logged]:
    """That response and the later ones. The database passes over the rest; no index has times."""
    log, is_timed = responses.c, start[0] > -inf
    since = datetime.fromtimestamp(start[0] if is_timed else start[1], UTC) - 10 * TICK
    untimed_or_later = log.occurred_at.is_not(None) | (log.recorded_at >= since)
    query = select(*LOGGED.columns).filter_by(tenant=tenant, student_id=student)
    rows = transaction.execute(
        query.where(log.occurred_at >= since if is_timed else untimed_or_later)
    )
    return [row for row in LOGGED.named(rows) if row.order >= start]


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
    rows = transaction.get(LOGGED, tenant, students, event_ids)
    return {(row.student_id, row.event_id): row for row in rows}


def read_corrections(transaction: Transaction, tenant: str, students: Values) -> Corrections:
    found: Corrections = {}
    for row in transaction.get(CORRECTIONS, tenant, students):
        found.setdefault(row.student_id, {})[row.event_id] = row
    return found
