"""Which skills a question seems to test: by who does well on it, and by its words."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from math import hypot, log

import numpy as np

from learntrace.tutoring.health.curves import Curves
from learntrace.tutoring.health.tries import Tries
from learntrace.tutoring.logistic import Doubles
from learntrace.types.inputs import Question

MOST_SKILLS = 200  # the most answered are compared by answers
MOST_SUGGESTED = 3
# In standard errors: the fit that makes a suggestion, and the fit that clears a question's own tag.
SUGGESTING, CLEARING = 4.0, 1.5
LEAST_PARTNERS = 20  # students who have answered both the question and others on the skill
# Words that fit a skill's perfectly would count as so many standard errors.
WORDS_WORTH = 20.0

type Fits = dict[str, float]  # by skill
type _Words = dict[str, float]


def fits_by_answers(tries: Tries, curves: Curves, catalog: Mapping[str, Question]) -> list[Fits]:
    """For each question: how surely those with a knack for a skill do better on it than their
    ability would have them do, in standard errors."""
    questions_of = defaultdict(list)
    for number, question_id in enumerate(tries.question_ids):
        for skill in catalog[question_id].skills or ():
            questions_of[skill].append(number)
    answers, surprise = tries.by_question(), tries.score - curves.expected
    fits: list[Fits] = [{} for _ in answers]
    if (answers < LEAST_PARTNERS).all():
        return fits
    for skill in sorted(questions_of, key=lambda one: -answers[questions_of[one]].sum())[
        :MOST_SKILLS
    ]:
        on_skill = np.isin(tries.question, questions_of[skill]).astype(np.float64)
        others = _of_other_tries(tries, on_skill)
        knack = _of_other_tries(tries, on_skill * surprise) / (others + 3)
        agreement = tries.by_question(knack * surprise)
        noise = tries.by_question(knack**2 * np.maximum(surprise**2, 0.1)) ** 0.5 + 1e-9
        for number in np.flatnonzero(
            tries.by_question(others.clip(max=1)) >= LEAST_PARTNERS
        ).tolist():
            fits[number][skill] = float(agreement[number] / noise[number])
    return fits


def fits_by_words(catalog: Mapping[str, Question], names: Mapping[str, str]) -> dict[str, Fits]:
    """For each untagged question with text: how much its words are those of each skill's name and
    questions. Rare words count for more."""
    texts = {id_: Counter(_words(one.text)) for id_, one in catalog.items() if one.text}
    untagged = [id_ for id_ in texts if not catalog[id_].skills]
    if not untagged:
        return {}
    spread = Counter(word for words in texts.values() for word in words)

    def weighed(words: Counter[str]) -> _Words:
        return _unit({word: log((len(texts) + 1) / (spread[word] + 0.5)) for word in words})

    of_skills: dict[str, _Words] = {}
    for skill in {*names, *(skill for one in catalog.values() for skill in one.skills or ())}:
        of_skills[skill] = defaultdict(float, weighed(Counter(_words(names.get(skill, skill)))))
    for id_, words in texts.items():
        for skill in catalog[id_].skills or ():
            for word, weight in weighed(words).items():
                of_skills[skill][word] += weight
    skills_with = defaultdict(list)
    for skill, own in of_skills.items():
        for word, weight in _unit(own).items():
            skills_with[word].append((skill, weight))
    fits: dict[str, Fits] = {id_: defaultdict(float) for id_ in untagged}
    for id_ in untagged:
        for word, weight in weighed(texts[id_]).items():
            for skill, theirs in skills_with.get(word, ()):
                fits[id_][skill] += WORDS_WORTH * weight * theirs
    return fits


def suggested_skills(own: tuple[str, ...], by_answers: Fits, by_words: Fits) -> tuple[str, ...]:
    """For a tagged question there are suggestions only if its tags are probably wrong."""
    if any(by_answers.get(skill, CLEARING) >= CLEARING for skill in own):
        return ()
    fits = {one: by_answers.get(one, 0) + by_words.get(one, 0) for one in by_answers | by_words}
    best = sorted(fits, key=lambda skill: (-fits[skill], skill))[:MOST_SUGGESTED]
    least = max(SUGGESTING, 0.7 * max(fits.values(), default=0))
    return tuple(skill for skill in best if fits[skill] >= least)


def _of_other_tries(tries: Tries, values: Doubles) -> Doubles:
    """For each try, the sum over the same student's others."""
    sums: Doubles = np.bincount(tries.student, values)[tries.student] - values
    return sums


def _words(text: str) -> list[str]:
    """Cut short, which joins the forms of a word in many languages."""
    return [word[:6] for word in re.findall(r"[^\W_]+", text.casefold())]


def _unit(words: _Words) -> _Words:
    length = hypot(*words.values()) or 1
    return {word: weight / length for word, weight in words.items()}
