"""The questions: their skills, their keys and their texts."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import select

from learntrace.store import skills, tables, tenants
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import ConflictError, Shape, Transaction
from learntrace.types.changes import Cause
from learntrace.types.inputs import Question

type Tags = tuple[str, ...]


class Key(NamedTuple):
    """How a question's answers are marked, whatever they were recorded with."""

    option: str | None
    void: bool
    since: datetime


class Entry(NamedTuple):
    skills: Tags = ()
    tags_version: int = 0
    retired: bool = False
    guess: float = 0.0  # the chance that a blind guess is right
    cause: Cause = Cause.CATALOG  # of its last change
    key: Key | None = None


class _EntryRow(NamedTuple):
    question_id: str
    skills: str
    tags_version: int
    retired: bool
    options: int | None
    cause: str | None
    answer_key: str | None
    void: bool | None
    keyed_at: datetime | None


class _QuestionRow(NamedTuple):
    tenant: str
    question_id: str
    skills: str
    tags_version: int = 0
    retired: bool = False
    text: str | None = None
    options: int | None = None
    cause: str | None = None
    answer_key: str | None = None
    void: bool | None = None
    keyed_at: datetime | None = None


_ENTRIES = Shape(tables.questions, _EntryRow)
_QUESTIONS = Shape(tables.questions, _QuestionRow)


@lru_cache(maxsize=20_000)
def _parse(tags: str) -> Tags:
    return tuple(json.loads(tags))


def _text(tags: Tags) -> str:
    return json.dumps(tags, ensure_ascii=False)


@lru_cache(maxsize=20_000)
def _entry(values: tuple[Any, ...]) -> Entry:
    row = _EntryRow("", *values)
    is_keyed = row.answer_key is not None or row.void
    return Entry(
        _parse(row.skills),
        row.tags_version,
        bool(row.retired or row.void),
        1 / row.options if row.options else 0.0,
        Cause(row.cause or Cause.CATALOG),
        Key(row.answer_key, bool(row.void), row.keyed_at) if is_keyed and row.keyed_at else None,
    )


def read_entries(
    transaction: Transaction, tenant: str, question_ids: Collection[str] | None
) -> dict[str, Entry]:
    """The named questions that the catalog has, or all of them."""
    keys = [] if question_ids is None else [list(question_ids)]
    return {row.question_id: _entry(row[1:]) for row in transaction.get(_ENTRIES, tenant, *keys)}


def tag(transaction: Transaction, by_tenant: Mapping[str, Mapping[str, Tags]]) -> None:
    """Adds the questions that events have named, and tags those that have no skills yet."""
    named = [(tenant, tags) for tenant, tags in by_tenant.items() if tags]
    rows = (_QuestionRow(tenant, one, _text(tags[one])) for tenant, tags in named for one in tags)
    _add_missing(transaction, rows)
    for (tenant, tags), stored in zip(
        named, transaction.together(read_entries, named), strict=True
    ):
        changes = [Question(id_, own) for id_, own in tags.items() if stored[id_].skills != own]
        if changes and any(_parse(row.skills) for row in _change(transaction, tenant, changes)):
            raise ConflictError  # another writer tagged it first


def register_questions(transaction: Transaction, name: str, questions: Sequence[Question]) -> bool:
    """Returns whether anything changed."""
    if (tenant := tenants.lock(transaction, name)).renamed:
        questions = [
            one.model_copy(update={"skills": one.skills and tenant.present(one.skills)})
            for one in questions
        ]
    rows = {
        one.question_id: _QuestionRow(
            name, one.question_id, _text(one.skills or ()), options=one.options
        )
        for one in questions
    }
    before = set(transaction.get(_QUESTIONS, name, list(rows)))
    _add_missing(transaction, rows.values())
    _change(transaction, name, questions)
    return before != set(transaction.get(_QUESTIONS, name, list(rows)))


def set_key(transaction: Transaction, tenant: Tenant, question_id: str, key: Key) -> None:
    _add_missing(transaction, [_QuestionRow(tenant.tenant, question_id, "[]")])
    (row,) = transaction.get(_QUESTIONS, tenant.tenant, [question_id])
    row = row._replace(answer_key=key.option, void=key.void, keyed_at=key.since)
    _save_changed(transaction, tenant, [row], Cause.REGRADE)


def rename_skill(
    transaction: Transaction, tenant: Tenant, old: str, new: str, question_ids: Collection[str]
) -> None:
    """`question_ids` are those whose answers count for the skill."""
    names = {one: new if now == old else now for one, now in tenant.new_names.items() if one != new}
    tenant = tenant._replace(renamed=json.dumps(names | {old: new}, sort_keys=True))
    rows = transaction.get(_QUESTIONS, tenant.tenant, list(question_ids))
    retagged = [row._replace(skills=_text(tenant.present(_parse(row.skills)))) for row in rows]
    _save_changed(transaction, tenant, retagged, Cause.RENAME)
    skills.rename(transaction, tenant.tenant, old, new)


def _save_changed(
    transaction: Transaction, tenant: Tenant, rows: list[_QuestionRow], cause: Cause
) -> None:
    version = tenant.tags_version + 1
    transaction.upsert(
        _QUESTIONS, [row._replace(tags_version=version, cause=cause) for row in rows]
    )
    tenants.save(transaction, tenant._replace(tags_version=version))


def _add_missing(transaction: Transaction, rows: Iterable[_QuestionRow]) -> None:
    # Every answered question has a row, so a new row makes no state stale.
    transaction.insert_missing(_QUESTIONS, sorted(rows))


def _change(
    transaction: Transaction, name: str, questions: Sequence[Question]
) -> list[_QuestionRow]:
    """Sets the fields that are given. Returns the questions' rows as they were."""
    tenant = tenants.lock(transaction, name)
    next_version = tenant.tags_version + 1
    question_ids = sorted({question.question_id for question in questions})
    before = transaction.get(_QUESTIONS, name, question_ids)
    after = {row.question_id: row for row in before}
    for question in questions:
        given = question.model_dump(include={"retired", "text"}, exclude_none=True)
        row = after[question.question_id]._replace(**given)
        if question.skills is not None and question.skills != _parse(row.skills):
            row = row._replace(skills=_text(question.skills), tags_version=next_version, cause=None)
        if question.options not in (None, row.options):
            row = row._replace(options=question.options, tags_version=next_version, cause=None)
        after[question.question_id] = row
    changed = [after[row.question_id] for row in before if after[row.question_id] != row]
    transaction.upsert(_QUESTIONS, changed)
    if any(row.tags_version == next_version for row in changed):
        tenants.save(transaction, tenant._replace(tags_version=next_version))
    return before


def read_questions(transaction: Transaction, tenant: str) -> dict[str, Question]:
    return {
        row.question_id: Question(
            row.question_id,
            _parse(row.skills),
            text=row.text,
            retired=row.retired,
            options=row.options,
        )
        for row in transaction.get(_QUESTIONS, tenant)
    }


def skills_in_use(transaction: Transaction, tenant: str) -> set[str]:
    """Those that are registered, that are prerequisites, or that tag a question."""
    tags = select(tables.questions.c.skills).filter_by(tenant=tenant).distinct()
    found = {skill for text in transaction.execute(tags).scalars() for skill in _parse(text)}
    for one in skills.read(transaction, tenant).values():
        found.update((one.skill, *(one.prerequisites or ())))
    return found
