"""Replays of a student's answers, for what the stored state cannot tell."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from learntrace.model.runtime import Model
from learntrace.model.state import Answer, SkillState, State
from learntrace.model.steps import take_steps
from learntrace.model.vocabulary import OVERALL, Vocabulary
from learntrace.tutoring.evidence import mark
from learntrace.tutoring.verdict import MasteryRule, as_datetime, judge


@dataclass(frozen=True, slots=True)
class MasteryChange:
    """One answer, and what it did to one skill."""

    skill: str
    event_id: str
    question_id: str
    score: float  # after any regrade
    occurred_at: datetime | None
    before: float  # the probability just before the answer, so after any forgetting
    after: float
    mastered: bool


def changes(
    model: Model, state: State, answers: Mapping[str, Answer], rule: MasteryRule
) -> Iterator[MasteryChange]:
    """`answers` are one student's, in order, by event id. `state` is from before them."""
    states, runs = [state], [list(answers.values())]
    steps = take_steps(model.vocabulary, states, runs)
    columns = (*model.moves(states, steps), judge(runs, steps, mark(states, runs, steps), rule))
    rows = zip(*(column.tolist() for column in columns), strict=True)
    for (event_id, answer), row in zip(answers.items(), rows, strict=True):
        skills = model.vocabulary.look_up(answer.question_id, answer.skills).skills
        about = event_id, answer.question_id, answer.score, as_datetime(answer.time)
        for skill, before, after, mastered in zip(skills, *row, strict=False):
            yield MasteryChange(skill, *about, before, after, mastered)


def judged(
    vocabulary: Vocabulary, runs: Sequence[Sequence[Answer]], rule: MasteryRule
) -> list[State]:
    """States with the verdicts of `rule` on these whole histories, and nothing of a model's."""
    states = [State() for _ in runs]
    steps = take_steps(vocabulary, states, runs)
    judge(runs, steps, mark(states, runs, steps), rule)
    return states


def untagged_questions(
    vocabulary: Vocabulary, answers: Iterable[Answer], rule: MasteryRule
) -> dict[str, SkillState]:
    """Nothing says that two untagged questions have anything in common, so each is a skill."""
    runs = defaultdict(list)
    for answer in answers:
        if vocabulary.look_up(answer.question_id, answer.skills).skills == (OVERALL,):
            runs[answer.question_id].append(answer)
    states = judged(vocabulary, list(runs.values()), rule)
    return {id_: state.skills[OVERALL] for id_, state in zip(runs, states, strict=True)}
