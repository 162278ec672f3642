"""How good predictions are, and how sure we can be of that."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import config_context, metrics

type Numbers = NDArray[np.floating[Any]]
type Metrics = dict[str, float | None]

# A score this high counts as right, and a probability this high as predicting right.
THRESHOLD = 0.5
CALIBRATION_BINS = 10
RESAMPLES = 200
_POOLS = 1000
_SUREST = 1e-7


class Calibration(NamedTuple):
    """For each bin of probabilities that holds any responses."""

    predicted: Numbers
    observed: Numbers
    share: Numbers

    @property
    def error(self) -> float:
        return float(self.share @ np.abs(self.observed - self.predicted))


def measure(score: Numbers, probability: Numbers, weight: Numbers | None = None) -> Metrics:
    """Log loss and calibration use partial credit as it is; the rest split it at `THRESHOLD`."""
    score, probability = score.astype(np.float64), probability.astype(np.float64)
    weight = np.ones(len(score)) if weight is None else weight
    right, guess = score >= THRESHOLD, probability >= THRESHOLD
    bins = calibration(score, probability, weight)
    return {
        "auc": (
            float(metrics.roc_auc_score(right, probability, sample_weight=weight))
            if right.any() and not right.all()
            else None
        ),
        "accuracy": float(metrics.accuracy_score(right, guess, sample_weight=weight)),
        "macro_f1": float(metrics.f1_score(right, guess, average="macro", sample_weight=weight)),
        "log_loss": float(
            metrics.log_loss(
                np.repeat([True, False], len(score)),
                np.tile(probability.clip(_SUREST, 1 - _SUREST), 2),
                sample_weight=np.concatenate([weight * score, weight * (1 - score)]),
            )
        ),
        "ece": bins.error,
    }


def figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def calibration(score: Numbers, probability: Numbers, weight: Numbers) -> Calibration:
    bins = _bin_of(probability, CALIBRATION_BINS)
    predicted, observed, total = (
        np.bincount(bins, weight * values) for values in (probability, score, 1)
    )
    used = total > 0
    return Calibration(
        predicted[used] / total[used], observed[used] / total[used], total[used] / total.sum()
    )


def intervals(
    score: Numbers, probability: Numbers, student: NDArray[Any], exact: Metrics
) -> dict[str, tuple[float, float] | None]:
    """95% intervals about `exact`, from resampling students: one student's answers are alike.

    Responses with one label and nearly one probability are pooled, so a resample costs the same
    whatever the size of the file.
    """
    students, who = np.unique(student, return_inverse=True)
    if len(students) < 2:
        return dict.fromkeys(exact)
    bins = _bin_of(probability, _POOLS)
    pools = 2 * bins + (score >= THRESHOLD)
    counts, scores = (
        sparse.csr_array((values, (pools, who)), (2 * _POOLS, len(students)), np.float64)
        for values in (np.ones(len(score)), score)
    )
    means = np.bincount(bins, probability, _POOLS) / np.bincount(bins, minlength=_POOLS).clip(1)

    def pooled(times_drawn: NDArray[Any]) -> NDArray[np.float64]:
        weight = counts @ times_drawn
        used = weight > 0
        mean_score = (scores @ times_drawn)[used] / weight[used]
        measured = measure(mean_score, means.repeat(2)[used], weight[used])
        return np.array(list(measured.values()), np.float64)

    random, size = np.random.default_rng(0), len(students)
    draws = (
        np.bincount(random.integers(size, size=size), minlength=size) for _ in range(RESAMPLES)
    )
    with config_context(assume_finite=True, skip_parameter_validation=True):
        shifts = np.array([pooled(draw) for draw in draws]) - pooled(np.ones(size))
    bounds: dict[str, tuple[float, float] | None] = dict.fromkeys(exact)
    for (name, value), shift in zip(exact.items(), shifts.T, strict=True):
        if value is not None:
            ends = value + np.nanpercentile(shift, [2.5, 97.5])
            low, high = ends.clip(0, None if name == "log_loss" else 1).tolist()
            bounds[name] = low, high
    return bounds


def _bin_of(probability: Numbers, bins: int) -> NDArray[np.int64]:
    return (probability.astype(np.float64) * bins).astype(np.int64).clip(max=bins - 1)
