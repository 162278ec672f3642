"""Whether a question became easier or harder at some moment, as after a leak or an edit."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from learntrace.model.steps import Ints
from learntrace.tutoring.health.curves import Curves
from learntrace.tutoring.health.tries import Tries

LEAST_ON_EACH_SIDE = 15
# A shift must be this large in logits, and this many standard errors, as every moment is tried.
LEAST_SHIFT, LEAST_ERRORS = 1.0, 3.6


class Shift(NamedTuple):
    at: datetime
    easier: bool


def find_shift(tries: Tries, curves: Curves, rows: Ints) -> Shift | None:
    """`rows` are the tries of one question. A stronger class is no shift: ability allows for it."""
    rows = rows[~np.isnan(tries.time[rows])]
    rows = rows[np.argsort(tries.time[rows], kind="stable")]
    time, expected = tries.time[rows], curves.expected[rows]
    cuts = np.arange(LEAST_ON_EACH_SIDE, len(rows) - LEAST_ON_EACH_SIDE + 1)
    cuts = cuts[time[cuts] > time[cuts - 1]]
    if not len(cuts):
        return None
    errors, weights = (tries.score[rows] - expected).cumsum(), (expected * (1 - expected)).cumsum()
    before, after = weights[cuts - 1], weights[-1] - weights[cuts - 1]
    shift = (errors[-1] - errors[cuts - 1]) / after - errors[cuts - 1] / before
    # On few answers, one surprise would pass for many standard errors. The 1s allow for that.
    sureness = np.abs(shift) * before / (before + 1) * after / (after + 1)
    sureness /= np.sqrt(1 / before + 1 / after)
    best = sureness.argmax()
    if sureness[best] < LEAST_ERRORS or abs(shift[best]) < LEAST_SHIFT:
        return None
    return Shift(datetime.fromtimestamp(time[cuts[best]], UTC), bool(shift[best] > 0))
