"""Removing a whole tenant."""

from datetime import datetime

from sqlalchemy import func, select

from learntrace.store import catalog, courses, tables
from learntrace.store.tables import questions, responses
from learntrace.store.transaction import Transaction
from learntrace.types.changes import Repair

# Hashes and ids of events alone, which keep what was removed from coming back.
_KEPT = tables.erasures, tables.journal, tables.tenants


def measure(transaction: Transaction, tenant: str) -> Repair:
    log = select(func.count(responses.c.student_id.distinct()), func.count())
    students, answers = transaction.execute(log.where(responses.c.tenant == tenant)).one()
    return Repair(students, answers, catalog.size(transaction, tenant))


def delete(transaction: Transaction, tenant: str, cutoff: datetime) -> list[str]:
    """Returns the students who are left, as a replay may have brought their later answers first."""
    own = responses.c.tenant == tenant
    for table in tables.metadata.sorted_tables:
        if "tenant" in table.c and table not in (*_KEPT, questions, tables.enrolments):
            rows = table.delete().filter_by(tenant=tenant)
            is_log = "recorded_at" in table.c
            transaction.execute(rows.where(table.c.recorded_at <= cutoff) if is_log else rows)
    courses.drop_unanswered(transaction, tenant)
    answered = questions.c.question_id.in_(select(responses.c.question_id).where(own))
    aliased = select(questions.c.same_as).filter_by(tenant=tenant).where(answered).distinct()
    stood_for = questions.c.question_id.in_([*filter(None, transaction.execute(aliased).scalars())])
    transaction.execute(questions.delete().filter_by(tenant=tenant).where(~answered, ~stood_for))
    transaction.execute(responses.update().where(own).values(tally=None))
    return list(transaction.execute(select(responses.c.student_id).where(own).distinct()).scalars())
