"""How each question's ease has moved over time, as when its key is fixed or its topic is taught.

Time is cut into periods with equally many responses. One more starts where the history ends, and
serves today: it keeps what has changed for good, and little of a passing spell.
"""

import numpy as np
from scipy.special import softmax

from learntrace.model.bundle import Floats
from learntrace_training.data.dataset import FOLDS, Dataset, Doubles

# A huge bank gets fewer periods, which keeps its bundle small.
MOST_PERIODS, MOST_CELLS = 32, 1_000_000
# Most questions only waver, and a few change for good. For each kind: its share of the questions,
# its spread in logits, and the part of the whole history over which a drift fades to 1/e.
PRIORS = [(0.85, 0.2, 0.02), (0.1, 0.5, 0.1), (0.05, 1.5, 0.5)]
LEAST_RESPONSES, MOST_QUESTIONS = 20, 20_000
QUESTIONS_AT_ONCE = 1024


def period_starts(data: Dataset) -> Floats:
    """In days since 1970. An unknown day is before them all."""
    days = data.steps.day[data.steps.day >= 0]
    if not len(days):
        return np.zeros(1, np.float32)
    count = np.clip(MOST_CELLS // data.question_count, 2, MOST_PERIODS)
    starts = np.quantile(days, np.linspace(0, 1, count), method="lower").astype(np.float32)
    starts[0] = 0
    return starts


def fit_drift(data: Dataset, expected: Doubles) -> tuple[Floats, Floats]:
    """The change in ease at the start of each period, [versions, questions, periods], cross-fitted
    like difficulty; and the drift that each response met. `expected` is its chance without any."""
    question, starts = data.steps.question, period_starts(data)
    period, periods = np.searchsorted(starts, data.steps.day, "right") - 1, len(starts)
    drift = np.zeros((FOLDS + 1, data.question_count, periods), np.float32)
    common = data.common_questions(LEAST_RESPONSES, MOST_QUESTIONS)
    timed = np.intersect1d(common, question[period >= 0])
    for first in range(0, len(timed), QUESTIONS_AT_ONCE):
        some = timed[first : first + QUESTIONS_AT_ONCE]
        rows = np.flatnonzero(np.isin(question, some) & (period >= 0))
        cell = np.searchsorted(some, question[rows]) * periods + period[rows]
        chance, cells = expected[rows], len(some) * periods
        errors, information = (
            data.cross_fitted_sums(rows, cell, values, cells).reshape(FOLDS + 1, -1, periods)
            for values in (data.score[rows] - chance, chance * (1 - chance))
        )
        drift[:, some] = _smoothed(errors, information)
    met = np.where(period >= 0, drift[data.fold, question, period], 0)
    if not data.is_foretold_by(met, expected):
        return np.zeros_like(drift), np.zeros_like(met)
    drift[..., 1:] = np.diff(drift)
    return drift, met


def _smoothed(errors: Doubles, information: Doubles) -> Doubles:
    """One Newton step from no drift under each prior, weighed by how well that explains it."""
    places = np.arange(errors.shape[-1])
    apart = np.abs(places - places[:, None]) / len(places)
    drifts, support = [], []
    for share, spread, lasting in PRIORS:
        precision = np.linalg.inv(spread**2 * np.exp(-apart / lasting))
        curvature = precision + information[..., None] * np.eye(len(places))
        drifts.append(np.linalg.solve(curvature, errors[..., None])[..., 0])
        freedom = np.linalg.slogdet(curvature).logabsdet - np.linalg.slogdet(precision).logabsdet
        support.append(np.log(share) + ((errors * drifts[-1]).sum(-1) - freedom) / 2)
    drift: Doubles = (softmax(support, 0)[..., None] * drifts).sum(0)
    return drift
