"""The skills that were registered, with their names and prerequisites."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from learntrace.store import tables, tenants
from learntrace.store.transaction import Shape, Transaction
from learntrace.types.inputs import Skill


class _SkillRow(NamedTuple):
    tenant: str
    skill: str
    name: str | None
    prerequisites: str


_SKILLS = Shape(tables.skills, _SkillRow)


def read(transaction: Transaction, tenant: str) -> dict[str, Skill]:
    return {row.skill: _skill(*row[1:]) for row in transaction.get(_SKILLS, tenant)}


@lru_cache(maxsize=20_000)
def _skill(skill: str, name: str | None, prerequisites: str) -> Skill:
    return Skill(skill, name=name, prerequisites=json.loads(prerequisites))


def register(transaction: Transaction, name: str, skills: Sequence[Skill]) -> bool:
    """Sets the fields that are given. Returns whether anything changed."""
    tenant = tenants.lock(transaction, name)
    before = read(transaction, name)
    known = dict(before)
    for skill in skills:
        (id_,) = tenant.present([skill.skill])
        given = skill.model_dump(exclude_none=True) | {"skill": id_}
        if skill.prerequisites:
            # A skill that needs itself is refused, unless a merge of two has made it so.
            others = [
                one
                for one in skill.prerequisites
                if one == skill.skill or tenant.present([one]) != (id_,)
            ]
            given["prerequisites"] = tenant.present(others)
        known[id_] = known.get(id_, Skill(id_, prerequisites=())).model_copy(update=given)
    _save(transaction, name, [one for id_, one in known.items() if one != before.get(id_)])
    return known != before


def _save(transaction: Transaction, tenant: str, skills: Iterable[Skill]) -> None:
    rows = (
        _SkillRow(
            tenant, one.skill, one.name, json.dumps(one.prerequisites or (), ensure_ascii=False)
        )
        for one in skills
    )
    transaction.upsert(_SKILLS, sorted(rows))


def renamed(skills: Mapping[str, Skill], old: str, new: str) -> dict[str, Skill]:
    """Two skills that become one need all that either needed."""
    found: dict[str, Skill] = {}
    for one in sorted(skills.values(), key=lambda one: one.skill == old):
        id_ = new if one.skill == old else one.skill
        first = found.get(id_, one)
        needed = {*(first.prerequisites or ()), *(one.prerequisites or ())}
        needed = {new if skill == old else skill for skill in needed} - {id_}
        found[id_] = Skill(id_, name=first.name or one.name, prerequisites=needed)
    return found


def rename(transaction: Transaction, tenant: str, old: str, new: str) -> None:
    skills = renamed(read(transaction, tenant), old, new)
    transaction.delete(_SKILLS, tenant, [old])
    _save(transaction, tenant, skills.values())


def skill_names(registered: Mapping[str, Skill]) -> dict[str, str]:
    return {skill: one.name for skill, one in registered.items() if one.name}
