"""Mastery over time, and what it says of skills that were once mastered."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from learntrace.model.runtime import Model
from learntrace.model.state import Answer, State
from learntrace.tutoring.mastered import MasteryRule


@dataclass(frozen=True, slots=True)
class MasteryChange:
    """One answer, and what it did to one skill."""

    skill: str
    event_id: str
    question_id: str
    score: float  # after any regrade
    occurred_at: datetime | None
    before: float  # just before the answer, so after any forgetting
    after: float
    mastered: bool


def replay(
    model: Model, answers: Iterable[tuple[str, Answer]], skills: Collection[str], rule: MasteryRule
) -> Iterator[MasteryChange]:
    """Folds one student's answers, each with its event id, and yields the changes to `skills`."""
    state = State()
    passed: list[Answer] = []
    for event_id, answer in answers:
        tags = model.vocabulary.look_up(answer.question_id, answer.skills).skills
        if not (watched := [skill for skill in tags if skill in skills]):
            passed.append(answer)
            continue
        if passed:
            model.update([state], [passed])
            passed = []
        before = model.mastery([state], [watched], answer.time)[0][0].tolist()
        model.update([state], [[answer]])
        time = None if answer.time is None else datetime.fromtimestamp(answer.time, UTC)
        for skill, probability in zip(watched, before, strict=True):
            known = state.skills[skill]
            yield MasteryChange(
                skill,
                event_id,
                answer.question_id,
                answer.score,
                time,
                probability,
                known.probability,
                rule.reached(known),
            )
