"""What the client gives back."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal


class Outcome(StrEnum):
    """What became of an answer or a correction."""

    RECORDED = "recorded"
    QUEUED = "queued"  # Kafka has it, and no more is known yet
    DUPLICATE = "duplicate"  # it was recorded before, and counts once
    CONFLICT = "conflict"  # its id is taken by another answer, which stays
    UNMATCHED = "unmatched"  # no answer has this id; the correction waits for one
    SUPERSEDED = "superseded"  # a retraction or a later regrade is in force
    ERASED = "erased"  # it is from before the student's erasure, and was dropped


@dataclass(frozen=True, slots=True)
class Receipt:
    event_id: str
    via: Literal["kafka", "sql"]  # which of the two has the event safe
    outcome: Outcome = Outcome.RECORDED


class Basis(StrEnum):
    """What a prediction rests on, from the most to the least."""

    QUESTION = "question"  # the student's answers, and what has been learnt of this question
    SKILL = "skill"  # the question is new, so its skills stand in
    STUDENT = "student"  # nothing is known of the question, so the overall record stands in
    NEW_STUDENT = "new_student"  # the student has no answers; the question or a skill is known
    PRIOR = "prior"  # nothing is known of either


@dataclass(frozen=True, slots=True)
class Prediction:
    probability: float
    basis: Basis
    model: str


@dataclass(frozen=True, slots=True)
class Mastery:
    """A forecast, which draws on all that the student has done, and a verdict, which does not."""

    probability: float  # of a right answer to a typical question on the skill
    attempts: int
    mastered: bool  # by the student's own, unaided first tries on this skill
    last_practiced: datetime | None  # None if the answers came without times
    low: float  # the true chance is between these two at least four times in five
    high: float
    evidence: float  # those first tries, each less its chance of a guess
    progress: float  # for a bar: 1 exactly when the skill is mastered
    first_mastered_at: datetime | None  # which fading does not take away
    review_at: datetime | None  # when the verdict lapses, or lapsed; None if it never held
    known: bool = True  # False if nothing in the tenant has heard of this skill
