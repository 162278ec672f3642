"""Placement: which question tells the most about a student, and when enough is known.

A student's level on each skill is taken as normal. All skills share their general ability, and a
skill is closer to its prerequisites than to others. So one answer tells of many skills.
"""

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from learntrace.tutoring.logistic import Doubles
from learntrace.tutoring.pool import Tags
from learntrace.tutoring.recommendation import Reason, Recommendation, explained

# Variances, in logits squared, of ability and of a student's knack for a skill.
ABILITY, KNACK = 1.0, 0.5
# The share of a knack that comes from the skill's prerequisites.
INHERITED = 0.6
# Each question's worth is blurred by about this share, so that students get different ones.
VARIETY = 0.2
# Near 0 and 1 any level looks sure as a chance, so the margin is judged no further out than this.
MOST_EXTREME = 0.85


class Item(NamedTuple):
    question_id: str
    skills: Tags
    probability: float
    slope: float  # how much the forecast differs between a strong student and a weak one


def place(
    answered: Sequence[Item],
    candidates: Sequence[Item],
    prerequisites: Mapping[str, Tags],
    margin: float,
    random: Random,
    names: Mapping[str, str],
) -> Iterator[Recommendation]:
    """Different questions, the best first. If there are none, one item that says why."""
    items = [*answered, *candidates]
    skills = sorted({skill for item in items for skill in item.skills})
    if not items:
        yield explained(Reason.NO_CANDIDATES, skills, names=names)
        return
    shares = np.array([[skill in item.skills for skill in skills] for item in items], np.float64)
    shares /= shares.sum(1, keepdims=True)
    chance, slope = np.array([item[2:] for item in items]).T
    information = (slope / slope.mean()) ** 2 * chance * (1 - chance)

    done = len(answered)
    prior = ABILITY + KNACK * _kinship(skills, prerequisites)
    known = shares[:done].T * information[:done] @ shares[:done]
    doubt = np.linalg.solve(np.eye(len(skills)) + prior @ known, prior)
    level = np.clip(chance.mean(), 1 - MOST_EXTREME, MOST_EXTREME)
    is_sure = np.sqrt(doubt.mean()) * level * (1 - level) <= margin
    if (done and is_sure) or not candidates:
        yield explained(Reason.PLACED if is_sure else Reason.NO_CANDIDATES, skills, names=names)
        return

    shares, information = shares[done:], information[done:]
    luck = np.array([random.lognormvariate(0, VARIETY) for _ in candidates])
    for _ in candidates:
        reach = shares @ doubt
        gain = information / (1 + information * np.vecdot(reach, shares))
        best = (gain * np.vecdot(reach, reach) * luck).argmax()
        question_id, tags, probability, _slope = candidates[best]
        yield explained(
            Reason.ASSESS, tags, names=names, question_id=question_id, probability=probability
        )
        doubt, luck[best] = doubt - gain[best] * np.outer(reach[best], reach[best]), -1


def _kinship(skills: Sequence[str], prerequisites: Mapping[str, Tags]) -> Doubles:
    """The correlations of the knacks for these skills."""
    places = {skill: place for place, skill in enumerate(skills)}
    parents = np.zeros((len(skills), len(skills)))
    for skill, place in places.items():
        if own := [places[one] for one in prerequisites.get(skill, ()) if one in places]:
            parents[place, own] = INHERITED / np.sqrt(len(own))
    sources = np.linalg.inv(np.eye(len(skills)) - parents)
    sources /= np.linalg.norm(sources, axis=1, keepdims=True)
    kinship: Doubles = sources @ sources.T
    return kinship
