"""Recent states of a long log, so that a change near its end refolds only the end."""

from collections.abc import Callable
from typing import NamedTuple

from learntrace.engine.scope import Scope
from learntrace.model.state import State
from learntrace.store import log, states
from learntrace.store.log import Logged

# One is taken each time that the answers pass a multiple of EVERY, and the latest KEPT stay.
EVERY, KEPT = 64, 4
FIRST = EVERY * KEPT


class Resumed(NamedTuple):
    state: State
    later: list[Logged]
    kept: dict[int, bytes]  # the checkpoints up to it, by slot


def cuts(answers: int, steps: int) -> list[int]:
    """Where a run must pause, so that it leaves the checkpoints that short runs would have."""
    last = (answers + steps - 1) // EVERY * EVERY
    return [
        at - answers
        for at in range(last - FIRST + EVERY, last + 1, EVERY)
        if at > answers and at >= FIRST
    ]


def taken(state: State, steps: int) -> dict[int, bytes]:
    """By slot, after so many steps."""
    if state.answers < FIRST or state.answers % EVERY >= steps:
        return {}
    return {state.answers // EVERY % KEPT: states.to_bytes(state)}


def resume(scope: Scope, student: str, is_early_enough: Callable[[State], bool]) -> Resumed | None:
    """The student's stored state must be current, as the checkpoints are only as good as it."""
    usable = [
        (state, row)
        for row in scope.transaction.get(states.CHECKPOINTS, scope.tenant, [student])
        if (state := states.from_bytes(row.state)) and is_early_enough(state)
    ]
    if not usable:
        return None
    state = max((state for state, _ in usable), key=lambda state: state.last)
    rows = log.read_from(scope.transaction, scope.tenant, student, state.last)
    later = [row for row in rows if row.event_id != state.last[2]]
    if len(later) == len(rows):  # an older release has erased the student, and knew of none of this
        return None
    return Resumed(state, later, {row.slot: row.state for _, row in usable})
