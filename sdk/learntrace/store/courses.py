"""Who has answered in which course."""

from collections.abc import Iterable, Sequence
from itertools import batched
from typing import NamedTuple

from sqlalchemy import exists, func, or_, select

from learntrace.store import tables
from learntrace.store.transaction import KEYS_PER_QUERY, Shape, Transaction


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


def drop_unanswered(transaction: Transaction, tenant: str, student: str | None = None) -> None:
    """After a removal, which spares the answers that came later."""
    log, whose = tables.responses.c, {} if student is None else {"student_id": student}
    answered = exists().where(*(log[name] == _COLUMNS[name] for name in Enrolment._fields))
    transaction.execute(
        tables.enrolments.delete().filter_by(tenant=tenant, **whose).where(~answered)
    )


def sizes(transaction: Transaction, tenant: str) -> dict[str, int]:
    query = select(_COLUMNS.course, func.count()).filter_by(tenant=tenant).group_by(_COLUMNS.course)
    return dict(transaction.execute(query.order_by(_COLUMNS.course)).all())


def students(transaction: Transaction, tenant: str, course: str) -> list[str]:
    query = select(_COLUMNS.student_id).filter_by(tenant=tenant, course=course)
    return sorted(transaction.execute(query).scalars())


def questions(
    transaction: Transaction, tenant: str, course: str, student_ids: Sequence[str]
) -> set[str]:
    """What these students answered in the course or in none."""
    log, found = tables.responses.c, set[str]()
    query = select(log.question_id).distinct().filter_by(tenant=tenant)
    query = query.where(or_(log.course == course, log.course.is_(None)))
    for some in batched(student_ids, KEYS_PER_QUERY, strict=False):
        found.update(transaction.execute(query.where(log.student_id.in_(some))).scalars())
    return found


def answered_elsewhere(
    transaction: Transaction, tenant: str, course: str, student: str
) -> set[str]:
    """The ids of the student's answers in other courses."""
    query = select(tables.responses.c.event_id).filter_by(tenant=tenant, student_id=student)
    return set(transaction.execute(query.where(tables.responses.c.course != course)).scalars())


def of_students(transaction: Transaction, tenant: str, student_ids: Sequence[str]) -> set[str]:
    return {row.course for row in transaction.get(_ENROLMENTS, tenant, student_ids)}
