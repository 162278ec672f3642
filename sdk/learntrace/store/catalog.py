"""Questions and skills."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import select

from learntrace.store import tables, tenants
from learntrace.store.transaction import ConflictError, Shape, Transaction
from learntrace.types.inputs import Question, Skill

type Tags = tuple[str, ...]


class Entry(NamedTuple):
    skills: Tags = ()
    tags_version: int = 0
    retired: bool = False
    guess: float = 0.0  # the chance that a blind guess is right


class _EntryRow(NamedTuple):
    question_id: str
    skills: str
    tags_version: int
    retired: bool
    options: int | None


class _QuestionRow(NamedTuple):
    tenant: str
    question_id: str
    skills: str
    tags_version: int = 0
    retired: bool = False
    text: str | None = None
    options: int | None = None


class _SkillRow(NamedTuple):
    tenant: str
    skill: str
    name: str | None
    prerequisites: str


_ENTRIES = Shape(tables.questions, _EntryRow)
_QUESTIONS = Shape(tables.questions, _QuestionRow)
_SKILLS = Shape(tables.skills, _SkillRow)


@lru_cache(maxsize=20_000)
def _parse(tags: str) -> Tags:
    return tuple(json.loads(tags))


def _text(tags: Tags) -> str:
    return json.dumps(tags, ensure_ascii=False)


@lru_cache(maxsize=20_000)
def _entry(skills: str, tags_version: int, retired: bool, options: int | None) -> Entry:
    return Entry(_parse(skills), tags_version, retired, 1 / options if options else 0.0)


def read_entries(
    transaction: Transaction, tenant: str, question_ids: Collection[str] | None
) -> dict[str, Entry]:
    """The named questions that the catalog has, or all of them."""
    keys = [] if question_ids is None else [list(question_ids)]
    return {
        row.question_id: _entry(row.skills, row.tags_version, row.retired, row.options)
        for row in transaction.get(_ENTRIES, tenant, *keys)
    }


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


def register_questions(
    transaction: Transaction, tenant: str, questions: Sequence[Question]
) -> None:
    rows = {
        one.question_id: _QuestionRow(
            tenant, one.question_id, _text(one.skills or ()), options=one.options
        )
        for one in questions
    }
    _add_missing(transaction, rows.values())
    _change(transaction, tenant, questions)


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
            row = row._replace(skills=_text(question.skills), tags_version=next_version)
        if question.options not in (None, row.options):
            row = row._replace(options=question.options, tags_version=next_version)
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


def read_skills(transaction: Transaction, tenant: str) -> dict[str, Skill]:
    return {
        row.skill: Skill(row.skill, name=row.name, prerequisites=_parse(row.prerequisites))
        for row in transaction.get(_SKILLS, tenant)
    }


def skills_in_use(transaction: Transaction, tenant: str) -> set[str]:
    """Those that are registered, that are prerequisites, or that tag a question."""
    tags = select(tables.questions.c.skills).filter_by(tenant=tenant).distinct()
    found = {skill for text in transaction.execute(tags).scalars() for skill in _parse(text)}
    for row in transaction.get(_SKILLS, tenant):
        found.update((row.skill, *_parse(row.prerequisites)))
    return found


def register_skills(
    transaction: Transaction, tenant: str, skills: Sequence[Skill]
) -> dict[str, Skill]:
    """Sets the fields that are given. Returns all the tenant's skills as they then are."""
    tenants.lock(transaction, tenant)
    known = read_skills(transaction, tenant)
    for skill in skills:
        given = skill.model_dump(exclude_none=True)
        known[skill.skill] = known.get(skill.skill, skill).model_copy(update=given)
    changed = [known[id_] for id_ in sorted({skill.skill for skill in skills})]
    transaction.upsert(
        _SKILLS,
        [_SkillRow(tenant, one.skill, one.name, _text(one.prerequisites or ())) for one in changed],
    )
    return known
