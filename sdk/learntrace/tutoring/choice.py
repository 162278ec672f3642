"""Which of a lesson's questions to ask."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from random import Random
from statistics import fmean
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, StrictBool

from learntrace.model.state import RECENT_QUESTIONS
from learntrace.model.vocabulary import question_key
from learntrace.tutoring.lesson import Lesson, Offer
from learntrace.tutoring.pool import Tags
from learntrace.tutoring.recommendation import Reason, Recommendation, explained
from learntrace.tutoring.standing import Stage, Standing
from learntrace.types.fields import Count, Number, Rule, Score

MOST_RECOMMENDED = 100
# Of a larger pool, only a sample of this size is predicted. It has one near enough to any target.
SHORTLIST = 256
# Each of these counts against a skill as much as missing the target by one tolerance.
ANSWERS_PER_TOLERANCE = 5
MASTERY_PER_TOLERANCE = 0.02
MUCH_EASIER = 0.05  # than a typical question on the skill


@dataclass(frozen=True)
class QuestionRule(Rule):
    """How `next_question` chooses."""

    # The chance of a right answer to aim at. Questions within the tolerance are equally good.
    target: Score = 0.7
    tolerance: Annotated[Number, Field(ge=0.001, le=1)] = 0.05
    # So many of the latest questions return only when nothing else is left.
    avoid_last: Annotated[Count, Field(ge=0, le=RECENT_QUESTIONS)] = RECENT_QUESTIONS
    new_question_share: Score = 0.2  # of turns, kept for questions that the model has not seen
    keep_practicing: StrictBool = False  # go on when there is nothing left to master
    # To assess is to ask what tells the most, until the standard error of the student's chance on
    # a typical question is within the margin. The fields above do not apply to it.
    goal: Literal["learn", "assess"] = "learn"
    margin: Annotated[Number, Field(ge=0.02, le=0.25)] = 0.08


class Learner(NamedTuple):
    seed: str  # differs between students, and after each answer
    recent: Sequence[int]  # keys of the latest questions, oldest first
    predict: Callable[[Sequence[str]], Sequence[float]]


class _Option(NamedTuple):
    question_id: str
    probability: float
    offer: Offer
    drawbacks: tuple[bool, bool, bool, int]  # just asked, premature, flattering, how recently asked
    miss: int  # of the target, in tolerances
    is_new: bool


def recommend(
    lesson: Lesson, learner: Learner, rule: QuestionRule, names: Mapping[str, str]
) -> Iterator[Recommendation]:
    """Different questions, the best first. If there are none, one item that says why."""
    random = Random(learner.seed)
    offers = list(lesson.offers())
    extra = rule.keep_practicing and not offers
    options = _options(
        list(lesson.extra_offers()) if extra else offers, lesson, learner, rule, random
    )
    if not options:
        yield explained(*lesson.ending(), names=names)
    # Practice is spread over the skills. Extra practice goes to the weakest.
    load = {
        skill: int(now.probability / MASTERY_PER_TOLERANCE)
        if extra
        else now.attempts // ANSWERS_PER_TOLERANCE
        for skill, (_, now) in lesson.standings.items()
    }

    def cost(option: _Option) -> int:
        return option.miss + min(map(load.__getitem__, option.offer.serves))

    while options:
        fewest = min(option.drawbacks for option in options)
        equals = [option for option in options if option.drawbacks == fewest]
        best = min(equals, key=cost)
        reason = Reason.EXTRA_PRACTICE if extra else _reason(best.offer, lesson.standings)
        new = [option for option in equals if option.is_new]
        if random.random() < rule.new_question_share and new and not best.is_new:
            best, reason = min(new, key=cost), Reason.NEW_QUESTION
        yield explained(
            reason,
            best.offer.serves,
            names=names,
            question_id=best.question_id,
            probability=best.probability,
        )
        options.remove(best)
        for skill in best.offer.serves:
            load[skill] += 1


def _options(
    offers: list[Offer], lesson: Lesson, learner: Learner, rule: QuestionRule, random: Random
) -> list[_Option]:
    """A shortlist in a seeded order, which settles ties whatever order the candidates came in."""
    shortlist: list[tuple[str, Offer, bool]] = []
    for premature in (False, True):
        if len(shortlist) <= MOST_RECOMMENDED:  # or no premature question could have a turn
            own = [offer for offer in offers if offer.premature is premature]
            for is_new in (False, True):
                shortlist += ((*one, is_new) for one in _sample(own, is_new, random))
    random.shuffle(shortlist)
    avoided = learner.recent[max(0, len(learner.recent) - rule.avoid_last) :]
    recency = {key: place for place, key in enumerate(avoided, 1)}
    probabilities = learner.predict([question_id for question_id, _, _ in shortlist])
    # Mastery leaves out what is learnt without training, so new questions are judged by their like.
    alike = defaultdict(list)
    for (_, offer, is_new), probability in zip(shortlist, probabilities, strict=True):
        alike[offer.serves, is_new].append(probability)
    easiest = {
        (serves, is_new): _easiest(serves, lesson, fmean(own) if is_new else None)
        for (serves, is_new), own in alike.items()
    }
    options = []
    for (question_id, offer, is_new), probability in zip(shortlist, probabilities, strict=True):
        place = recency.get(question_key(question_id), 0)
        flattering = probability > easiest[offer.serves, is_new]
        drawbacks = 0 < place == len(avoided), offer.premature, flattering, place
        miss = int(abs(probability - rule.target) / rule.tolerance)
        options.append(_Option(question_id, probability, offer, drawbacks, miss, is_new))
    return options


def _sample(offers: list[Offer], is_new: bool, random: Random) -> Iterator[tuple[str, Offer]]:
    lists = [offer.group.new if is_new else offer.group.trained for offer in offers]
    ends, found = [0, *accumulate(map(len, lists))], 0
    # A shuffle of all the places, carried only as far as is needed.
    moved: dict[int, int] = {}
    for left in range(ends[-1], 0, -1):
        drawn = int(left * random.random())
        place, moved[drawn] = moved.get(drawn, drawn), moved.get(left - 1, left - 1)
        at = bisect(ends, place) - 1
        if (question_id := lists[at][place - ends[at]]) not in offers[at].left_out:
            yield question_id, offers[at]
            if (found := found + 1) == SHORTLIST:
                return


def _easiest(serves: Tags, lesson: Lesson, typical: float | None) -> float:
    """Questions that are picked to suit a student would pass anyone. Proof takes typical ones."""
    served = (lesson.standings[skill] for skill in serves)
    unproven = (typical or now.probability for stage, now in served if stage is Stage.UNPROVEN)
    return min(unproven, default=1) + MUCH_EASIER


def _reason(offer: Offer, standings: Mapping[str, Standing]) -> Reason:
    served = [standings[skill] for skill in offer.serves]
    if not any(standing.mastery.attempts for standing in served):
        return Reason.NEW_SKILL
    stages = {standing.stage for standing in served}
    if stages == {Stage.LAPSED}:
        return Reason.REVIEW
    return Reason.CONFIRM if stages == {Stage.UNPROVEN} else Reason.PRACTICE
