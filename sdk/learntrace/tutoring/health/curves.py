"""A two-parameter logistic fit: each question's curve from ability to the chance of being right.

A try is judged by the ability that the student's other answers show, so no question vouches for
itself. Ability has a mean of 0 and a standard deviation of 1.
"""

from typing import NamedTuple

import numpy as np

from learntrace.tutoring.health.tries import Tries
from learntrace.tutoring.logistic import Doubles, chance_of, logit_of

ROUNDS = 12
# Wide priors, so that an interval shows what the answers alone say.
HEIGHT_SPREAD, USUAL_SLOPE, SLOPE_SPREAD = 2.5, 1.0, 1.5
# Abilities are measured with slopes that have been pulled much harder towards the usual.
TRUSTED_SPREAD = 0.4


class Curves(NamedTuple):
    # By question, with standard errors.
    height: Doubles  # the logit for an average student
    height_error: Doubles
    slope: Doubles
    slope_error: Doubles
    # By try.
    ability: Doubles
    expected: Doubles


def fit_curves(tries: Tries) -> Curves:
    question, score = tries.question, tries.score
    height = logit_of((tries.by_question(score) + 0.5) / (tries.by_question() + 1))
    slope = trusted = np.full(len(height), USUAL_SLOPE)
    talent = np.zeros(tries.student.max(initial=0) + 1)
    for _ in range(ROUNDS):
        talent, ability = _abilities(tries, height, trusted, talent)
        expected = chance_of(height[question] + slope[question] * ability)
        error, weight = score - expected, expected * (1 - expected)
        # A Newton step for each question, with its 2 by 2 curvature inverted by hand.
        of_height = tries.by_question(weight) + HEIGHT_SPREAD**-2
        of_both = tries.by_question(weight * ability)
        of_slope = tries.by_question(weight * ability**2) + SLOPE_SPREAD**-2
        up = tries.by_question(error) - height / HEIGHT_SPREAD**2
        steeper = tries.by_question(error * ability) - (slope - USUAL_SLOPE) / SLOPE_SPREAD**2
        determinant = of_height * of_slope - of_both**2
        height = height + ((of_slope * up - of_both * steeper) / determinant).clip(-1, 1)
        slope = slope + ((of_height * steeper - of_both * up) / determinant).clip(-1, 1)
        height_variance, slope_variance = of_slope / determinant, of_height / determinant
        trust = TRUSTED_SPREAD**2 / (TRUSTED_SPREAD**2 + slope_variance)
        trusted = np.maximum(USUAL_SLOPE + trust * (slope - USUAL_SLOPE), 0)
    return Curves(height, height_variance**0.5, slope, slope_variance**0.5, ability, expected)


def _abilities(
    tries: Tries, height: Doubles, slope: Doubles, talent: Doubles
) -> tuple[Doubles, Doubles]:
    """One Newton step for each student's ability, and for each try that ability without it."""
    student, steepness = tries.student, slope[tries.question]
    expected = chance_of(height[tries.question] + steepness * talent[student])
    pull, weight = steepness * (tries.score - expected), steepness**2 * expected * (1 - expected)
    gradient = np.bincount(student, pull, len(talent)) - talent
    precision = np.bincount(student, weight, len(talent)) + 1
    without = talent[student] + (gradient[student] - pull) / (precision[student] - weight)
    talent = talent + (gradient / precision).clip(-1, 1)
    middle, spread = talent.mean(), np.sqrt(talent.var() + np.mean(1 / precision))
    return (talent - middle) / spread, (without - middle) / spread
