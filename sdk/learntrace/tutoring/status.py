"""What an LMS is told of: a skill's status under the default rules, and each turn that it takes."""

from collections.abc import Iterator, Sequence

import numpy as np

from learntrace.model.state import Answer
from learntrace.model.steps import Steps
from learntrace.tutoring.evidence import Marks, weigh
from learntrace.tutoring.stuck import StuckRule
from learntrace.tutoring.verdict import DEFAULT_RULE, verdicts
from learntrace.types.changes import ChangeKind

NEITHER, MASTERED, STUCK = range(3)
_BEGINS = {MASTERED: ChangeKind.MASTERED, STUCK: ChangeKind.STUCK}
_ENDS = {MASTERED: ChangeKind.MASTERY_LOST, STUCK: ChangeKind.UNSTUCK}
_STUCK_RULE = StuckRule()


def turns(runs: Sequence[Sequence[Answer]], steps: Steps, marks: Marks) -> list[list[int]]:
    """Judges steps that a model has taken. Returns each turn's step, slot and new status."""
    after = weigh(steps, marks)[1]
    mastered = verdicts(runs, steps, after, DEFAULT_RULE)
    stuck = _STUCK_RULE.holds_for(after, steps.attempts, steps.mastery)
    status = MASTERED * mastered + STUCK * stuck
    earlier = [NEITHER, *(known.status for known in steps.slot_states)]
    if (status == np.take(earlier, steps.slots)).all():
        return []
    order = steps.slots.argsort(None, "stable")
    slots, status = steps.slots.take(order), status.take(order)
    is_first = np.diff(slots, prepend=0) > 0
    turned = (status != np.where(is_first, np.take(earlier, slots), np.roll(status, 1))) & (
        slots > 0
    )
    columns = order // steps.slots.shape[1], slots, status
    found: list[list[int]] = sorted(np.column_stack(columns)[turned].tolist())
    for _, slot, new in found:
        steps.slot_states[slot - 1].status = new
    return found


def kinds_between(old: int, new: int) -> Iterator[ChangeKind]:
    if old != new:
        yield from filter(None, (_ENDS.get(old), _BEGINS.get(new)))
