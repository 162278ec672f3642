"""Reading the response log and its corrections by student."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, and_, func, or_, select

from learntrace.store import tables
from learntrace.store.transaction import Lookup, Transaction
from learntrace.types.events import Order, ResponseEvent, order_of


class Logged(NamedTuple):
    student_id: str
    event_id: str
    question_id: str
    score: float
    occurred_at: datetime | None
    recorded_at: datetime
    duration_s: float | None
    hints: int | None


class Correction(NamedTuple):
    score: float | None  # None: retracted
    occurred_at: datetime | None
    recorded_at: datetime

    @property
    def precedence(self) -> tuple[bool, Order, float]:
        """A retraction is final. Of several regrades, the latest wins."""
        return self.score is None, order_of(self.occurred_at, self.recorded_at, ""), self.score or 0


# Corrections by student, then by the id of the response that they correct.
Corrections = dict[str, dict[str, Correction]]
# The question, score and time of logged responses, by student and event id.
Contents = dict[tuple[str, str], tuple[str, float, datetime | None]]

COUNTED_SCORE = func.coalesce(tables.corrections.c.score, tables.responses.c.score)

_LOG = Lookup(tables.responses, Logged._fields)
_CONTENT = Lookup(
    tables.responses, ("student_id", "event_id", "question_id", "score", "occurred_at")
)
_CORRECTIONS = Lookup(tables.corrections, ("student_id", "event_id", *Correction._fields))


def select_counted(tenant: str, *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    """A query over the responses that are not retracted. `COUNTED_SCORE` is their score now."""
    logged, fixed = tables.responses.c, tables.corrections.c
    same_response = and_(*(logged[key.name] == key for key in tables.corrections.primary_key))
    return (
        select(*columns)
        .outerjoin_from(tables.responses, tables.corrections, same_response)
        .where(logged.tenant == tenant, or_(fixed.event_id.is_(None), fixed.score.is_not(None)))
    )


def read(
    transaction: Transaction, tenant: str, students: Sequence[str]
) -> Mapping[str, list[Logged]]:
    """Each student's responses as they were first recorded, in no order."""
    logs = defaultdict(list)
    for row in map(Logged._make, transaction.get(_LOG, tenant, students)):
        logs[row.student_id].append(row)
    return logs


def find(transaction: Transaction, tenant: str, events: Collection[ResponseEvent]) -> Contents:
    """What the log holds under these events' students and ids."""
    students = [event.student_id for event in events]
    event_ids = [event.event_id for event in events]
    return {
        (student, event_id): (question, score, occurred_at)
        for student, event_id, question, score, occurred_at in transaction.get(
            _CONTENT, tenant, students, event_ids
        )
    }


def read_corrections(transaction: Transaction, tenant: str, students: Sequence[str]) -> Corrections:
    found: Corrections = {}
    for student, event_id, *values in transaction.get(_CORRECTIONS, tenant, students):
        found.setdefault(student, {})[event_id] = Correction(*values)
    return found
