"""The questions: their skills, their keys and their texts."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import batched
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import func, literal_column, or_, select

from learntrace.store import skills, tables, tenants
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import KEYS_PER_QUERY, ConflictError, Shape, Transaction
from learntrace.types.changes import Cause
from learntrace.types.fields import united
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
    registered: bool = False  # whether its skills were, so that events add none
    same_as: str | None = None  # the question that the id stands for, whose entry this is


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
    registered: bool | None
    same_as: str | None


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
    registered: bool | None = False
    choices: str | None = None
    same_as: str | None = None
    lineage: str | None = None


_FOLDED = attrgetter("skills", "options", "same_as", "keyed_at")  # what states depend on
_MARKING = attrgetter("guess", "key", "same_as")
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
        row.skills != "[]" if row.registered is None else bool(row.registered),
        row.same_as,
    )


def read_entries(
    transaction: Transaction, tenant: str, question_ids: Collection[str] | None
) -> dict[str, Entry]:
    """The named questions that the catalog has, or all of them."""
    keys = [] if question_ids is None else [list(question_ids)]
    return {row.question_id: _entry(row[1:]) for row in transaction.get(_ENTRIES, tenant, *keys)}


def size(transaction: Transaction, tenant: str) -> int:
    query = select(func.count()).where(tables.questions.c.tenant == tenant)
    return transaction.execute(query).scalar_one()


def changed_since(transaction: Transaction, tenant: str, version: int) -> dict[str, int]:
    """The ids whose answers fold differently than at that version, each with its own."""
    row = tables.questions.c
    query = select(row.question_id, row.tags_version).filter_by(tenant=tenant)
    is_indexed = row.tags_version > literal_column("0")
    return dict(transaction.execute(query.where(is_indexed, row.tags_version > version)).all())


def followed(transaction: Transaction, tenant: str, entries: dict[str, Entry]) -> dict[str, Entry]:
    """The same, with the entry of the question that each other id stands for."""
    others = {id_: one for id_, one in entries.items() if one.same_as}
    if not others:
        return entries
    found = read_entries(transaction, tenant, {str(one.same_as) for one in others.values()})
    for id_, one in others.items():
        own = found[str(one.same_as)]
        others[id_] = own._replace(
            same_as=one.same_as, tags_version=max(one.tags_version, own.tags_version)
        )
    return entries | found | others


def tag(transaction: Transaction, by_tenant: Mapping[str, Mapping[str, Entry]]) -> None:
    """Adds the questions that events have named, with the skills that they were folded with."""
    named = [(tenant, folded) for tenant, folded in by_tenant.items() if folded]
    rows = (_QuestionRow(name, id_, _text(own[id_].skills)) for name, own in named for id_ in own)
    _add_missing(transaction, rows)
    for (name, folded), stored in zip(
        named, transaction.together(read_entries, named), strict=True
    ):
        if any(_MARKING(stored[id_]) != _MARKING(one) for id_, one in folded.items()):
            raise ConflictError  # another writer has registered it since
        tags = {id_: one.skills for id_, one in folded.items()}
        if differing := [id_ for id_, own in tags.items() if stored[id_].skills != own]:
            tenant = tenants.lock(transaction, name)
            before = transaction.get(_QUESTIONS, name, differing)
            for row in before:
                skills = tags[row.question_id]
                if row.registered or united(_parse(row.skills), skills) != skills:
                    raise ConflictError  # another writer has tagged it since
            after = [row._replace(skills=_text(tags[row[1]]), registered=False) for row in before]
            _save_changed(transaction, tenant, after, Cause.CATALOG)


def register_questions(transaction: Transaction, name: str, questions: Sequence[Question]) -> bool:
    """Sets the fields that are given. Returns whether anything changed."""
    tenant = tenants.lock(transaction, name)
    named = {id_ for one in questions for id_ in (one.question_id, one.same_as) if id_}
    before = {row.question_id: row for row in transaction.get(_QUESTIONS, name, sorted(named))}
    behind = {row.same_as for row in before.values() if row.same_as} - before.keys()
    before |= {row.question_id: row for row in transaction.get(_QUESTIONS, name, sorted(behind))}
    after = dict(before)

    def row_of(id_: str) -> _QuestionRow:
        row = after.setdefault(id_, _QuestionRow(name, id_, "[]"))
        return row_of(row.same_as) if row.same_as else row

    for one in questions:
        row = row_of(one.question_id)
        if one.same_as and (target := row_of(one.same_as)) != row:
            after[row.question_id] = row._replace(same_as=target.question_id)
            skills = united(_parse(target.skills), _parse(row.skills))
            target = target._replace(
                options=row.options if target.options is None else target.options
            )
            if row.keyed_at and not target.keyed_at:
                target = target._replace(
                    answer_key=row.answer_key, void=row.void, keyed_at=row.keyed_at
                )
            row = target if target.registered else target._replace(skills=_text(skills))
        row = row._replace(
            **one.model_dump(include={"retired", "text", "options"}, exclude_none=True)
        )
        if one.choices is not None:
            row = row._replace(choices=json.dumps(one.choices, ensure_ascii=False))
        if one.skills is not None:
            row = row._replace(skills=_text(tenant.present(one.skills)), registered=True)
        after[row.question_id] = row
    changed = [row for id_, row in sorted(after.items()) if row != before.get(id_)]
    # Every answered question has a row, so a new row makes no state stale.
    transaction.insert(_QUESTIONS, [row for row in changed if row.question_id not in before])
    old = [(row, before[row.question_id]) for row in changed if row.question_id in before]
    transaction.upsert(_QUESTIONS, [row for row, was in old if _FOLDED(row) == _FOLDED(was)])
    if refolding := [row for row, was in old if _FOLDED(row) != _FOLDED(was)]:
        _save_changed(transaction, tenant, refolding, Cause.CATALOG)
    elif changed:
        tenants.save(transaction, tenant)  # for a new stamp
    for row in (row for row in changed if row.same_as):  # so that no id is two steps away
        own = tables.questions.update().filter_by(tenant=name)
        target_id = row_of(row.question_id).question_id
        leading = or_(
            *(tables.questions.c[by] == row.question_id for by in ("same_as", "question_id"))
        )
        transaction.execute(own.where(leading).values(same_as=target_id))
    return bool(changed)


def set_key(transaction: Transaction, tenant: Tenant, question_id: str, key: Key) -> None:
    _add_missing(transaction, [_QuestionRow(tenant.tenant, question_id, "[]")])
    (row,) = transaction.get(_QUESTIONS, tenant.tenant, [question_id])
    (row,) = transaction.get(_QUESTIONS, tenant.tenant, [row.same_as or question_id])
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
    own = tables.questions.update().filter_by(tenant=tenant.tenant).values(tags_version=version)
    for some in batched((row.question_id for row in rows), 10 * KEYS_PER_QUERY, strict=False):
        transaction.execute(own.where(tables.questions.c.same_as.in_(some)))
    tenants.save(transaction, tenant._replace(tags_version=version))


def _add_missing(transaction: Transaction, rows: Iterable[_QuestionRow]) -> None:
    transaction.insert_missing(_QUESTIONS, sorted(rows))


def read_questions(transaction: Transaction, tenant: str) -> dict[str, Question]:
    return {
        row.question_id: Question(
            row.question_id,
            _parse(row.skills),
            text=row.text,
            retired=row.retired,
            options=row.options,
            choices=row.choices and json.loads(row.choices),
        )
        for row in transaction.get(_QUESTIONS, tenant)
        if not row.same_as
    }


def skills_in_use(transaction: Transaction, tenant: str) -> set[str]:
    """Those that are registered, that are prerequisites, or that tag a question."""
    tags = select(tables.questions.c.skills).filter_by(tenant=tenant).distinct()
    found = {skill for text in transaction.execute(tags).scalars() for skill in _parse(text)}
    for one in skills.read(transaction, tenant).values():
        found.update((one.skill, *(one.prerequisites or ())))
    return found
