"""Work over all of a tenant's students, a page at a time: refolding and verifying."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from sqlalchemy import select

from learntrace.engine.fold import Plan
from learntrace.engine.tracer import Tracer
from learntrace.engine.write import mastery_row
from learntrace.model.state import State
from learntrace.store import states, tables, tenants
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import Lookup, Mode, Row, Transaction
from learntrace.tutoring.mastered import MasteryRule
from learntrace.types.errors import InvalidInputError

TOLERANCE = 1e-3  # float32 rounding depends on how steps were batched
_MASTERY = Lookup(tables.mastery, tuple(tables.mastery.c.keys()))


class Checked(NamedTuple):
    student_id: str
    difference: str | None
    stale: bool  # of another model or older tags, so there was nothing to compare


def all_tenants(tracer: Tracer) -> list[Tenant]:
    with tracer.transaction(Mode.SCAN) as transaction:
        return tenants.read_all(transaction)


def tenant_names(tracer: Tracer, only: str | None) -> list[str]:
    names = [tenant.name for tenant in all_tenants(tracer)]
    if only is not None and only not in names:
        raise InvalidInputError(f"tenant: the database has nothing under {only!r}")
    return names if only is None else [only]


def refold_stale(tracer: Tracer, tenant: str, page: int = 1000) -> Iterator[int]:
    """Refolds the states of another model or older tags. Yields how many after each page."""
    after = ""
    while True:
        with tracer.transaction(Mode.READ) as transaction:
            scope = tracer.scope(transaction, tenant)
            labels = states.read_labels(transaction, tenant, after, page)
        if not labels:
            return
        stale = [
            student
            for student, model_id, tags_version in labels
            if model_id != scope.model.id or tags_version < scope.tenant.tags_version
        ]
        if stale:
            tracer.refold(tenant, stale)
        after = labels[-1][0]
        yield len(stale)


def verify(
    tracer: Tracer, tenant: str, *, share: float = 1.0, repair: bool = False
) -> Iterator[Checked]:
    """Compares stored states and mastery with a fresh fold. It is safe beside live traffic."""
    after = ""
    while True:
        with tracer.transaction(Mode.SNAPSHOT) as transaction:
            students = _next_students(transaction, tenant, after)
            if not students:
                return
            after = students[-1]
            sample = [student for student in students if random.random() < share]
            checked = _check(transaction, tracer, tenant, sample)
        if repair and (differing := [one.student_id for one in checked if one.difference]):
            tracer.refold(tenant, differing, from_scratch=True)
        yield from checked


def _next_students(transaction: Transaction, tenant: str, after: str, most: int = 200) -> list[str]:
    """Looks in every table, to find a log without a state as well as a state without a log."""
    found: set[str] = set()
    for table in (tables.responses, tables.student_states, tables.mastery):
        student = table.c.student_id
        query = select(student).where(table.c.tenant == tenant, student > after).distinct()
        found.update(transaction.execute(query.order_by(student).limit(most)).scalars())
    return sorted(found)[:most]


def _check(
    transaction: Transaction, tracer: Tracer, tenant: str, students: Sequence[str]
) -> list[Checked]:
    scope = tracer.scope(transaction, tenant)
    fresh = Plan(transaction, scope, (), students, from_scratch=True)
    mastery: dict[str, dict[str, Row]] = {student: {} for student in students}
    for row in transaction.get(_MASTERY, tenant, students):
        mastery[row[1]][row[2]] = row
    # A state that is known to be stale is refolded before any use, so it is no fault.
    stale = Plan(transaction, scope, (), students).refolded

    def difference(student: str) -> str | None:
        stored, state = fresh.stored.get(student), fresh.states[student]
        if stored is None:
            return "the state is missing" if state.skills or mastery[student] else None
        if stored.state is None:
            return "the state is damaged"
        if student in stale:
            return None
        if not _same_state(stored.state, state):
            return "the state differs from a fold of the log"
        if not _same_mastery(mastery[student], state):
            return "the mastery rows differ from a fold of the log"
        return None

    return [Checked(student, difference(student), student in stale) for student in students]


def _same_state(one: State, other: State) -> bool:
    def exact(state: State) -> object:
        counts = {name: (skill.attempts, skill.time) for name, skill in state.skills.items()}
        return state.last, state.time, state.recent, counts

    def numbers(state: State) -> np.ndarray:
        skills = [state.skills[name] for name in sorted(state.skills)]
        vectors = np.frombuffer(state.student + b"".join(s.memory for s in skills), np.float32)
        return np.append(vectors, [(skill.probability, skill.evidence) for skill in skills])

    if exact(one) != exact(other):
        return False
    if not one.skills:
        return True
    ours, theirs = numbers(one), numbers(other)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, TOLERANCE, TOLERANCE)


def _same_mastery(rows: dict[str, Row], state: State) -> bool:
    if rows.keys() != state.skills.keys():
        return False
    for skill, (*key, probability, attempts, mastered, practiced) in rows.items():
        known = state.skills[skill]
        *_, fresh_attempts, _, fresh_practiced = mastery_row(key[0], key[1], skill, known)
        verdicts = {
            MasteryRule().reached(
                replace(
                    known, probability=known.probability + error, evidence=known.evidence + error
                )
            )
            for error in (-TOLERANCE, TOLERANCE)
        }
        if (
            not abs(probability - known.probability) <= TOLERANCE
            or (attempts, practiced) != (fresh_attempts, fresh_practiced)
            or mastered not in verdicts
        ):
            return False
    return True
