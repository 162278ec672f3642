"""What a tenant's answers add to a model's forecast, for the questions that it was not trained on.

Each first try is tallied under three subjects: the tenant, the question's skills, and the question.
A subject's sums fit a logistic curve from the student's standing to the score, which starts from
the curve of the subject above it. Tallies are integers, so taking one out again is exact.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from learntrace.model.bundle import Floats
from learntrace.model.steps import Ints
from learntrace.model.vocabulary import subject_of
from learntrace.tutoring.logistic import Doubles, chance_of, logit_of

# By subject: the products of (1, score, standing) with itself, in the order of `_PAIRS`.
type Sums = dict[int, Ints]

# Newcomers meet other questions than veterans do. The two wider subjects are split at these counts.
STAGES = (8, 32)
# A student's record starts as so many answers, with this share of them right.
RECORD_PRIOR, USUAL_SHARE = 8.0, 0.7
# For each subject, what the curve above it weighs: in answers for its height, then for its slopes.
HEIGHT_PRIORS = (150.0, 70.0, 7.5)
SLOPE_PRIORS = ((7.0, 15.0), (40.0, 45.0), (6.8, 7.6))
LEAST_SLOPES = (0.05, 0.0)  # so that doing better never lowers a forecast

UNIT, MOST_LOGIT = 4096, 7.9  # a tally's numbers fit 16 bits
_TALLY = np.dtype([("subjects", "<i8", 3), ("values", "<i2", 3)])
_PAIRS = np.triu_indices(4)
_SQUARE = np.zeros((4, 4), np.int64)
_SQUARE[_PAIRS] = _SQUARE.T[_PAIRS] = range(10)
_UNITS = np.array([1, UNIT, UNIT, UNIT])
_SCALES = np.outer(_UNITS, _UNITS)
NO_SUMS = np.zeros(10, np.int64)


class Cases(NamedTuple):
    """N times that a question is put to a student."""

    subjects: Ints  # [N, 3]
    standing: Doubles  # [N, 2] logits: of the model's forecast, and of the student's whole record


def owner_of(tenant: str, model_id: str) -> int:
    """Sets subjects apart: other students, and another model's forecasts, need other curves."""
    return subject_of(tenant, model_id)


def cases_of(owner: int | Ints, subjects: Ints, forecast: Floats, record: Doubles) -> Cases:
    """`subjects` are [N, 2] from the vocabulary. `record` is the answers so far, and their sum."""
    answers, earned = record.T
    stage = np.searchsorted(STAGES, answers, "right")
    keys = (np.array([stage, subjects[:, 0] + stage, subjects[:, 1]]) + owner).T
    share = (earned + RECORD_PRIOR * USUAL_SHARE) / (answers + RECORD_PRIOR)
    return Cases(keys, logit_of(np.array([forecast, share]).T))


def tallies_of(cases: Cases, score: Floats) -> list[bytes]:
    """What the log keeps beside each answer, so that it can be taken out of the sums."""
    tallies = np.empty(len(score), _TALLY)
    tallies["subjects"] = cases.subjects
    values = np.column_stack([score, cases.standing.clip(-MOST_LOGIT, MOST_LOGIT)])
    tallies["values"] = np.rint(UNIT * values)
    packed: list[bytes] = tallies.view(f"V{_TALLY.itemsize}").tolist()
    return packed


def are_alike(one: bytes | None, other: bytes | None) -> bool:
    """The same, but for the rounding of a model's arithmetic."""
    if not one or not other or len(one) != len(other):
        return one == other
    both = np.frombuffer(one + other, _TALLY)
    subjects, values = (np.ptp(both[name].astype(np.int64), 0).max() for name in _TALLY.names or ())
    return bool(subjects == 0 and values <= UNIT / 500)


def products(tallies: Iterable[bytes]) -> tuple[Ints, Ints]:
    """[N, 3] subjects, and [N, 10] what each tally adds to their sums."""
    table = np.frombuffer(b"".join(tallies), _TALLY)
    terms = np.ones((len(table), 4), np.int64)
    terms[:, 1:] = table["values"]
    return table["subjects"], terms[:, _PAIRS[0]] * terms[:, _PAIRS[1]]


def summed(added: list[bytes], removed: list[bytes]) -> Sums:
    """The change in each subject's sums, where there is one."""
    if not added and not removed:
        return {}
    subjects, terms = products([*added, *removed])
    terms[len(added) :] *= -1
    distinct, places = np.unique(subjects.ravel(), return_inverse=True)
    totals = np.zeros((len(distinct), terms.shape[1]), np.int64)
    np.add.at(totals, places, terms.repeat(3, 0))
    changed = totals.any(1)
    return dict(zip(distinct[changed].tolist(), totals[changed], strict=True))


def calibrated(cases: Cases, sums: Mapping[int, Ints]) -> Doubles:
    """The chance of a right answer in each case. Without any sums, it is the model's forecast."""
    keys = list(map(tuple, cases.subjects.tolist()))
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    height, slopes = curves(np.array([[sums[subject] for subject in key] for key in places]))
    which = list(map(places.__getitem__, keys))
    return chance_on(height[which], slopes[which], cases.standing)


def chance_on(height: Doubles, slopes: Doubles, standing: Doubles) -> Doubles:
    return chance_of(height + np.vecdot(slopes, standing))


def curves(sums: Ints) -> tuple[Doubles, Doubles]:
    """Heights [N] and slopes [N, 2], from the [N, 3, 10] sums of each case's subjects."""
    moments = sums.swapaxes(0, 1)[..., _SQUARE] / _SCALES
    counts = np.maximum(moments[..., :1, :1], 1)
    means = moments[..., :1, :] / counts
    spreads = moments - counts * means * means.mT
    height, slopes = np.zeros(len(sums)), np.tile([1.0, 0.0], (len(sums), 1))
    for level, (answers, earned) in enumerate(moments[:, :, 0, :2].mT):
        mean, spread = means[level, :, 0, 2:], spreads[level, :, 2:, 2:]
        variance = spread / counts[level]
        flattening = _flattening(slopes, variance)
        expected = chance_of(flattening * (height + np.vecdot(slopes, mean)))
        share = (earned + HEIGHT_PRIORS[level] * expected) / (answers + HEIGHT_PRIORS[level])
        # One Newton step for the slopes, then the height that gives this share of right answers.
        curvature = (flattening * share * (1 - share))[:, None, None] * spread
        gradient = spreads[level, :, 1, 2:] - np.matvec(curvature, slopes)
        step = np.linalg.solve(curvature + np.diag(SLOPE_PRIORS[level]), gradient[..., None])
        slopes = np.maximum(slopes + step[..., 0], LEAST_SLOPES)
        height = logit_of(share) / _flattening(slopes, variance) - np.vecdot(slopes, mean)
    return height, slopes


def _flattening(slopes: Doubles, variance: Doubles) -> Doubles:
    """Averaged over students who differ, a logistic curve is this much flatter."""
    flattening: Doubles = (1 + np.pi / 8 * np.vecdot(slopes, np.matvec(variance, slopes))) ** -0.5
    return flattening
