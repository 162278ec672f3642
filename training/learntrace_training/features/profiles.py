"""What else a question's responses say of it, cross-fitted like its difficulty."""

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.utils.extmath import randomized_svd

from learntrace.model.bundle import Floats
from learntrace_training.data.dataset import FOLDS, Dataset, Doubles
from learntrace_training.features.difficulty import QUESTION_VARIANCE, Facts
from learntrace_training.features.timing import log_times_spent

# A refined ease; a count; slopes on ability, form and the previous score; the mean ability,
# previous score, tries, position and neighbours' ease that it is met with; how much taking longer
# helps; the time that it takes.
PROFILE_WIDTH = 12
# Responses that a mean is shrunk by, and the precision of the prior on a slope.
SHRINKAGE, SLOPE_PRECISION = 1.0, 4.0
# Questions within one run of so many answers count as met together.
SITTING = 16
# The cap keeps the bundle of a huge bank small.
COMPANY_RESPONSES, MOST_COMPANY_VECTORS = 3, 50_000


def add_profiles(data: Dataset, facts: Facts, tracked: Floats) -> Facts:
    """`tracked` is [N, 4] before each response: the logit less the question's own ease, ability,
    form, and tries on its skills."""
    base, ability, form, tries = tracked.T.astype(np.float64)
    question, score, position = data.steps.question, data.score, data.position
    previous = np.where(position > 0, np.roll(score, 1) - score.mean(), 0)
    setting = [ability, previous, _centred(np.log1p(tries)), _centred(np.log1p(position))]
    before = np.where(position > 0, np.roll(question, 1), 0)
    after = np.where(np.roll(position, -1) > 0, np.roll(question, -1), 0)
    spent, measured = log_times_spent(data)
    usual = spent @ measured / max(measured.sum(), 1)

    def version(fold: int) -> Floats:
        ease, given = facts.questions[fold, :, 0], data.fold != fold

        def total(values: Doubles | Floats | float) -> Doubles:
            return np.bincount(question, given * values, data.question_count).astype(np.float64)

        count = total(1.0)
        expected = expit(base + ease[question])
        error, weight = score - expected, expected * (1 - expected)
        information = total(weight) + 1 / QUESTION_VARIANCE
        shift = (total(error) - ease / QUESTION_VARIANCE) / information
        error -= weight * shift[question]

        def slope(cause: Doubles | Floats) -> Doubles:
            cause = cause - (total(weight * cause) / information)[question]
            return total(error * cause) / (total(weight * cause**2) + SLOPE_PRECISION)

        columns = [shift, np.log1p(count), slope(ability), slope(form), slope(previous)]
        for values in (*setting, (ease[before] + ease[after]) / 2):
            columns.append(total(values) / (count + SHRINKAGE))
        longer = total(measured * (spent - usual)) / (total(measured) + SHRINKAGE)
        columns += [slope(measured * (spent - usual - longer[question])), longer]
        profile = np.stack(columns, 1).astype(np.float32)
        profile[0] = 0
        profile[:, -1] += usual
        return np.concatenate([facts.questions[fold], profile], 1)

    return Facts(np.stack([version(fold) for fold in range(FOLDS + 1)]), facts.skills)


def company_vectors(data: Dataset, width: int, seed: int) -> Floats:
    """Unit vectors that are close for questions that are met together, such as in one worksheet.

    They factorise who met what, and when. No score goes in, so they cannot leak one.
    """
    question = data.steps.question
    sitting = np.cumsum(data.position % SITTING == 0) - 1
    met = sparse.csr_array((np.ones(len(question), np.float32), (question, sitting)))
    count = met.sum(1)
    kept = data.common_questions(COMPANY_RESPONSES, MOST_COMPANY_VECTORS)
    vectors = np.zeros((data.question_count, width), np.float32)
    if len(kept):
        scaled = sparse.diags_array(count[kept] ** -0.25) @ met[kept]
        scaled = scaled @ sparse.diags_array(1 / np.sqrt(scaled.sum(0) + 1))
        left, _, _ = randomized_svd(scaled, min(width, *scaled.shape), n_iter=4, random_state=seed)
        vectors[kept, : left.shape[1]] = left / (np.linalg.norm(left, axis=1, keepdims=True) + 1e-6)
    return vectors


def _centred(values: Doubles) -> Doubles:
    return values - float(values.mean())
