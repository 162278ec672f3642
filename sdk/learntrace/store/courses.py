"""Who has answered in which course."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import func, select

from learntrace.store import tables
from learntrace.store.transaction import Shape, Transaction


class Enrolment(NamedTuple):
    tenant: str
    student_id: str
    course: str


_ENROLMENTS = Shape(tables.enrolments, Enrolment)
_COLUMNS = tables.enrolments.c


def enrol(transaction: Transaction, rows: Iterable[tuple[str, str, str]]) -> None:
    transaction.insert_missing(_ENROLMENTS, _ENROLMENTS.named(sorted(set(rows))))


def move(transaction: Transaction, tenant: str, old: str, new: str) -> None:
    enrol(
        transaction,
        ((tenant, new, one.course) for one in transaction.get(_ENROLMENTS, tenant, [old])),
    )
    transaction.delete(_ENROLMENTS, tenant, [old])


def sizes(transaction: Transaction, tenant: str) -> dict[str, int]:
    query = select(_COLUMNS.course, func.count()).filter_by(tenant=tenant).group_by(_COLUMNS.course)
    return dict(transaction.execute(query.order_by(_COLUMNS.course)).all())


def students(transaction: Transaction, tenant: str, course: str) -> list[str]:
    query = select(_COLUMNS.student_id).filter_by(tenant=tenant, course=course)
    return sorted(transaction.execute(query).scalars())
