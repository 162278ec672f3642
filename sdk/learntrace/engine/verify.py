"""Compares stored states and mastery rows with a fresh fold of the log."""

from collections.abc import Iterator
from itertools import batched
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from learntrace.engine.dedupe import News
from learntrace.engine.fold import REFOLDS_AT_ONCE, fold
from learntrace.engine.refold import refold
from learntrace.engine.snapshot import Snapshot, pages
from learntrace.engine.tracer import Tracer
from learntrace.model.state import State
from learntrace.store import states
from learntrace.store.states import MasteryRow
from learntrace.tutoring.mastered import MasteryRule

TOLERANCE = 1e-3  # float32 rounding depends on how steps were batched


class Checked(NamedTuple):
    student_id: str
    difference: str | None
    stale: bool  # of another model or older tags, so there was nothing to compare


def verify(
    tracer: Tracer, tenant: str, *, share: float = 1.0, repair: bool = False
) -> Iterator[Checked]:
    """It is safe beside live traffic. Repairs come last."""
    differing = []
    for page in pages(tracer, tenant, share):
        for checked in _check(page):
            if repair and checked.difference:
                differing.append(checked.student_id)
            yield checked
    for some in batched(differing, REFOLDS_AT_ONCE, strict=False):
        refold(tracer, tenant, some, rebuild=True)


def _check(page: Snapshot) -> Iterator[Checked]:
    scope, students = page.scope, list(page.states)
    fresh = fold(scope, News(), rebuild=students)
    mastery: dict[str, dict[str, MasteryRow]] = {student: {} for student in students}
    for row in scope.transaction.get(states.MASTERY, scope.tenant, students):
        mastery[row.student_id][row.skill] = row
    # A state that is known to be stale is refolded before any use, so it is no fault.
    stale = {student for student, one in page.folded.items() if one.refolded}

    def difference(student: str) -> str | None:
        stored, state = scope.stored.get(student), fresh[student].state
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

    return (Checked(student, difference(student), student in stale) for student in students)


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


def _same_mastery(rows: dict[str, MasteryRow], state: State) -> bool:
    if rows.keys() != state.skills.keys():
        return False
    for skill, row in rows.items():
        known = state.skills[skill]
        verdicts = {
            MasteryRule().reached(
                replace(
                    known, probability=known.probability + error, evidence=known.evidence + error
                )
            )
            for error in (-TOLERANCE, TOLERANCE)
        }
        if (
            not abs(row.probability - known.probability) <= TOLERANCE
            or (row.attempts, row.last_practiced) != (known.attempts, known.practiced_at)
            or row.mastered not in verdicts
        ):
            return False
    return True
