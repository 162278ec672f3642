"""A decision, and why it was made."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from learntrace.model.vocabulary import OVERALL

MOST_NAMED = 5


class Reason(StrEnum):
    NEW_SKILL = "new_skill"
    PRACTICE = "practice"
    CONFIRM = "confirm"
    REVIEW = "review"
    NEW_QUESTION = "new_question"
    EXTRA_PRACTICE = "extra_practice"
    ASSESS = "assess"
    # These come without a question.
    ALL_MASTERED = "all_mastered"
    PLACED = "placed"
    BLOCKED = "blocked"
    COME_BACK = "come_back"
    STUCK = "stuck"
    UNKNOWN_SKILL = "unknown_skill"
    NO_CANDIDATES = "no_candidates"


@dataclass(frozen=True, slots=True)
class Recommendation:
    question_id: str | None  # None: there is nothing to ask, and `reason` says why
    probability: float | None  # of a right answer
    reason: Reason
    skills: tuple[str, ...] = ()  # that the reason is about
    explanation: str = ""  # the reason as a sentence, with the skills' registered names
    come_back_at: datetime | None = None  # when a lesson that rests has questions again


_SENTENCES = {
    Reason.NEW_SKILL: "Ready to start on {}.",
    Reason.PRACTICE: "More practice is needed on {}.",
    Reason.CONFIRM: "Doing well on {}; more right answers will confirm it.",
    Reason.REVIEW: "Time to review {}, mastered earlier.",
    Reason.NEW_QUESTION: "Practice on {}, with a question that is new to the model.",
    Reason.EXTRA_PRACTICE: "Extra practice on {}.",
    Reason.ALL_MASTERED: "Every skill is mastered: {}.",
    Reason.ASSESS: "To find the level on {}.",
    Reason.PLACED: "The level is known well enough on {}.",
    Reason.BLOCKED: "The rest must wait for mastery of {}.",
    Reason.COME_BACK: "That is enough for now. Come back later for more on {}.",
    Reason.STUCK: "More questions will not help for now. Ask for help with {}.",
    Reason.UNKNOWN_SKILL: "There is no skill called {}.",
    Reason.NO_CANDIDATES: "There are no questions to ask on {}.",
}


def explained(
    reason: Reason,
    skills: Iterable[str],
    come_back_at: datetime | None = None,
    *,
    names: Mapping[str, str],
    question_id: str | None = None,
    probability: float | None = None,
) -> Recommendation:
    about, names = tuple(sorted(skills)), {OVERALL: "the untagged questions", **names}
    listed = ", ".join(names.get(skill, skill) for skill in about[:MOST_NAMED])
    if len(about) > MOST_NAMED:
        listed += f" and {len(about) - MOST_NAMED} more"
    sentence = _SENTENCES[reason].format(listed or "this lesson")
    return Recommendation(question_id, probability, reason, about, sentence, come_back_at)
