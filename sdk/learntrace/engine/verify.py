"""Compares stored states, mastery rows and sums with a fresh fold of the log."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from learntrace.engine.dedupe import News
from learntrace.engine.fold import fold
from learntrace.engine.snapshot import Snapshot, pages
from learntrace.engine.tracer import Tracer
from learntrace.engine.write import mastery_rows
from learntrace.model.state import State
from learntrace.store import states, tallies
from learntrace.store.states import MasteryRow
from learntrace.store.transaction import Mode
from learntrace.tutoring import calibration

TOLERANCE = 1e-3  # float32 rounding depends on how steps were batched
REVIEW_TOLERANCE = timedelta(hours=1)  # the same rounding, in a time years ahead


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
    tracer.refold(tenant, differing, rebuild=True)


def verify_sums(tracer: Tracer, tenant: str, *, repair: bool = False) -> int:
    """How many subjects' sums are not those of the log's tallies. Traffic may go on meanwhile."""
    with tracer.transaction(Mode.SNAPSHOT) as transaction:
        lacking = {
            subject: -own for subject, own in tallies.read(transaction, tenant, None).items()
        }
        for some in tallies.scan(transaction, tenant):
            for subject, own in calibration.summed(some, []).items():
                lacking[subject] = lacking.get(subject, 0) + own
    lacking = {subject: own for subject, own in lacking.items() if own.any()}
    if repair:  # what has been written since changed both sides alike
        tracer.write(lambda transaction: tallies.add(transaction, {tenant: lacking}))
    return len(lacking)


def _check(page: Snapshot) -> Iterator[Checked]:
    scope, students = page.scope, list(page.states)
    (fresh,) = fold([News(scope)], rebuild=students)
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
            return "the state is damaged" if stored.model_id == scope.label else None
        if student in stale:
            return None
        if not _same_state(stored.state, state):
            return "the state differs from a fold of the log"
        # From the stored state, as rounding could tip a verdict of the fresh one.
        expected = mastery_rows([(scope.tenant, student, stored.state, state.skills)])
        if not _same_mastery(mastery[student], expected):
            return "the mastery rows differ from a fold of the log"
        new, old = fresh[student].tallies, fresh[student].old_tallies
        if not all(
            calibration.are_alike(new.get(id_), old.get(id_))
            for id_, _ in new.items() ^ old.items()
        ):
            return "the answers' tallies differ from a fold of the log"
        return None

    return (Checked(student, difference(student), student in stale) for student in students)


def _same_state(one: State, other: State) -> bool:
    def exact(state: State) -> object:
        counts = {
            name: (skill.attempts, skill.time, skill.first_mastered)
            for name, skill in state.skills.items()
        }
        return (
            state.last,
            state.time,
            state.answers,
            state.earned,
            list(state.tried.items()),
            counts,
        )

    def numbers(state: State) -> np.ndarray:
        skills = [state.skills[name] for name in sorted(state.skills)]
        content = b"".join([state.student, *(skill.memory + skill.belief for skill in skills)])
        return np.append(np.frombuffer(content, np.float32), [s.probability for s in skills])

    if exact(one) != exact(other):
        return False
    if not one.skills:
        return True
    ours, theirs = numbers(one), numbers(other)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, TOLERANCE, TOLERANCE)


def _same_mastery(stored: dict[str, MasteryRow], expected: list[MasteryRow]) -> bool:
    return len(stored) == len(expected) and all(
        row.skill in stored and all(map(_same_value, stored[row.skill], row, strict=True))
        for row in expected
    )


def _same_value(one: object, other: object) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other) <= TOLERANCE
    if isinstance(one, datetime) and isinstance(other, datetime):
        return abs(one - other) <= REVIEW_TOLERANCE
    return one == other
