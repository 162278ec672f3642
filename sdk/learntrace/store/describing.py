"""Fills the catalog with what senders say of their questions."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import select

from learntrace.store import catalog, tables
from learntrace.store.transaction import Shape, Transaction
from learntrace.types.inputs import Question
from learntrace.types.records import Description


class _Row(NamedTuple):
    question_id: str
    text: str | None = None
    options: int | None = None
    choices: str | None = None
    same_as: str | None = None


_ROWS = Shape(tables.questions, _Row)


def describe(transaction: Transaction, tenant: str, news: Mapping[str, Description]) -> None:
    """Takes what a sender says of its questions, where the catalog says nothing yet."""
    rows = {row.question_id: row for row in transaction.get(_ROWS, tenant, sorted(news))}
    questions = []
    for id_, one in news.items():
        row = rows.get(id_) or _Row(id_)
        given = {"text": one.text, "options": one.options, "choices": one.choices}
        lacking: dict[str, Any] = {
            name: value for name, value in given.items() if value and getattr(row, name) is None
        }
        if is_new := one.lineage and id_ not in rows:
            lacking["same_as"] = _earlier_version(transaction, tenant, one)
        if lacking and not row.same_as:
            questions.append(Question(id_, **lacking))
            if is_new:  # the next one may be a version of this one
                catalog.register_questions(transaction, tenant, [questions.pop()])
                own = tables.questions.update().filter_by(tenant=tenant, question_id=id_)
                transaction.execute(own.values(lineage=one.lineage))
    if questions:
        catalog.register_questions(transaction, tenant, questions)


def _earlier_version(transaction: Transaction, tenant: str, new: Description) -> str | None:
    columns = tables.questions.c
    query = select(columns.question_id, columns.text).filter_by(tenant=tenant, lineage=new.lineage)
    kin = transaction.execute(query.where(columns.same_as.is_(None)).limit(2)).all()
    return kin[0].question_id if len(kin) == 1 and new.is_version_of(kin[0].text) else None
