"""What else a question's responses say of it, cross-fitted like its difficulty."""

import numpy as np
from scipy.special import expit

from learntrace.model.bundle import Floats
from learntrace_training.data.dataset import FOLDS, Dataset, Doubles
from learntrace_training.features.difficulty import QUESTION_VARIANCE, Facts

# A refined ease; a count; slopes on ability, form and the previous score; the mean ability,
# previous score, tries, position and neighbours' ease that it is met with.
PROFILE_WIDTH = 10
# Responses that a mean is shrunk by, and the precision of the prior on a slope.
SHRINKAGE, SLOPE_PRECISION = 1.0, 4.0


def add_profiles(data: Dataset, facts: Facts, tracked: Floats) -> Facts:
    """`tracked` is [N, 4] before each response: the logit less the question's own ease, ability,
    form, and tries on its skills."""
    base, ability, form, tries = tracked.T.astype(np.float64)
    question, score, position = data.steps.question, data.score, data.position
    previous = np.where(position > 0, np.roll(score, 1) - score.mean(), 0)
    setting = [ability, previous, _centred(np.log1p(tries)), _centred(np.log1p(position))]
    before = np.where(position > 0, np.roll(question, 1), 0)
    after = np.where(np.roll(position, -1) > 0, np.roll(question, -1), 0)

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
        profile = np.stack(columns, 1).astype(np.float32)
        profile[0] = 0
        return np.concatenate([facts.questions[fold], profile], 1)

    return Facts(np.stack([version(fold) for fold in range(FOLDS + 1)]), facts.skills)


def _centred(values: Doubles) -> Doubles:
    return values - float(values.mean())
