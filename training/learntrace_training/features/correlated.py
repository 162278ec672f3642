"""Which nearby questions foretell each question, such as the earlier steps of the same problem.

A network cannot learn such pairs from a few hundred students, but counting finds them. They are
cross-fitted like difficulty.
"""

from collections.abc import Iterator

import numpy as np

from learntrace.model.bundle import Floats
from learntrace.model.steps import Ints
from learntrace_training.data.dataset import FOLDS, Dataset, Doubles

CORRELATED = 6  # questions kept for each question
NEARBY = 16  # answers, before or after
# A pair must be met so often, and its surprises must agree by so many standard errors.
LEAST_MEETINGS, LEAST_AGREEMENT = 3, 1.2
PRIOR_PRECISION = 4.0
# These bound the time spent on one question, and the memory.
MOST_RESPONSES, RESPONSES_AT_ONCE = 5_000, 30_000


def find_correlated(data: Dataset, expected: Doubles) -> Floats:
    """[versions, questions, 2 * CORRELATED]: the keys of those that foretell each question, then
    how much a surprise on each says of it. `expected` is [N], each response's chance."""
    question, error, variance = (
        data.steps.question,
        data.score - expected,
        expected * (1 - expected),
    )
    keys = np.zeros(data.question_count, np.float32)
    keys[question] = data.steps.key
    table = np.zeros((FOLDS + 1, data.question_count, 2, CORRELATED), np.float32)
    for own, other in _meetings(data):
        pairs, pair = np.unique(_pair_ids(data, own, other), return_inverse=True)
        asked, foretelling = np.divmod(pairs, data.question_count)
        product = error[own] * error[other]
        totals = [
            data.cross_fitted_sums(own, pair, values, len(pairs))
            for values in (product, product**2, variance[own] * variance[other])
        ]
        for version, (agreement, scatter, information) in enumerate(zip(*totals, strict=True)):
            noise = np.sqrt(np.maximum(scatter, information))
            weight = (agreement - LEAST_AGREEMENT * noise) / (information + PRIOR_PRECISION)
            found = np.flatnonzero(weight > 0)
            found = found[np.lexsort((-weight[found], asked[found]))]
            rank = _ranks(asked[found])
            found, rank = found[rank < CORRELATED], rank[rank < CORRELATED]
            table[version, asked[found], 0, rank] = keys[foretelling[found]]
            table[version, asked[found], 1, rank] = weight[found]
    return table.reshape(FOLDS + 1, data.question_count, -1)


def _meetings(data: Dataset) -> Iterator[tuple[Ints, Ints]]:
    """Responses, each with a nearby one of that student. All of a question's come together."""
    question = data.steps.question
    rows = np.argsort(question, kind="stable")
    rows = rows[_ranks(question[rows]) < MOST_RESPONSES]
    cuts = np.searchsorted(question[rows], question[rows[::RESPONSES_AT_ONCE]])
    offsets = np.arange(-NEARBY, NEARBY + 1)
    for some in np.split(rows, cuts[1:]):
        place = data.position[some, None] + offsets
        at, offset = np.nonzero((place >= 0) & (place < data.lengths[data.student[some], None]))
        own, other = some[at], some[at] + offsets[offset]
        _, pair, met = np.unique(
            _pair_ids(data, own, other), return_inverse=True, return_counts=True
        )
        kept = (met[pair] >= LEAST_MEETINGS) & (question[own] != question[other])
        yield own[kept], other[kept]


def _pair_ids(data: Dataset, own: Ints, other: Ints) -> Ints:
    return data.steps.question[own] * data.question_count + data.steps.question[other]


def _ranks(ordered: Ints) -> Ints:
    """Each value's place among its equals."""
    return np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
