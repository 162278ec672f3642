"""Gathers from a snapshot what the tutoring rules decide on."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress

from learntrace.engine.snapshot import Snapshot
from learntrace.model.vocabulary import OVERALL
from learntrace.store.skills import read as read_skills
from learntrace.store.skills import skill_names
from learntrace.tutoring import choice
from learntrace.tutoring.choice import Learner, QuestionRule
from learntrace.tutoring.evidence import fresh_again
from learntrace.tutoring.history import untagged_questions
from learntrace.tutoring.lesson import Lesson
from learntrace.tutoring.pool import Tags
from learntrace.tutoring.recommendation import Recommendation
from learntrace.tutoring.standing import standings
from learntrace.tutoring.stuck import Stuck, StuckRule
from learntrace.tutoring.verdict import MasteryRule, assess


def recommend(
    snapshot: Snapshot,
    student: str,
    candidates: Sequence[str] | None,
    goals: Sequence[str] | None,
    mastery_rule: MasteryRule,
    rule: QuestionRule,
) -> Iterator[Recommendation]:
    scope, state = snapshot.scope, snapshot.states[student]
    pool = scope.pool(candidates)
    registered = read_skills(scope.transaction, scope.tenant)
    asked = {skill for tags in pool.groups for skill in tags}
    needs = {skill: one.prerequisites for skill, one in registered.items() if one.prerequisites}
    named = list(asked.union(goals or (), needs, *needs.values()))
    just_tried: dict[Tags, dict[str, float]] = defaultdict(dict)
    for key, end in fresh_again(state, snapshot.now).items():
        for question_id in pool.by_key.get(key, ()):
            just_tried[pool.tags[question_id]][question_id] = end
    lesson = Lesson(
        pool.groups,
        asked if goals is None else goals,
        needs,
        standings(state, snapshot.mastery(mastery_rule, named)[student], mastery_rule),
        just_tried,
        learnt=_learnt(snapshot, student, mastery_rule) if OVERALL in asked else (),
    )
    learner = Learner(
        f"{student}/{sum(known.attempts for known in state.skills.values())}",
        list(state.tried),
        lambda question_ids: snapshot.forecasts(state, question_ids)[0].tolist(),
    )
    found = choice.recommend(lesson, learner, rule, skill_names(registered))
    # Finding the first reads the database, which must happen while the transaction lasts.
    return as_named(snapshot, candidates, chain([next(found)], found))


def as_named(
    snapshot: Snapshot, candidates: Sequence[str] | None, found: Iterator[Recommendation]
) -> Iterator[Recommendation]:
    """Under the caller's own ids, where those stand for other questions."""
    entries = snapshot.scope.entries
    own = {same: id_ for id_ in candidates or () if (same := entries[id_].same_as)}
    return (
        replace(one, question_id=own[one.question_id]) if one.question_id in own else one
        for one in found
    )


def stuck(snapshot: Snapshot, skills: Container[str] | None, rule: StuckRule) -> list[Stuck]:
    pairs = [
        (student, skill, known)
        for student, state in snapshot.states.items()
        for skill, known in state.skills.items()
        if known.attempts >= rule.min_attempts and (skills is None or skill in skills)
    ]
    pairs = list(compress(pairs, rule.holds([known for _, _, known in pairs])))
    states = [snapshot.states[student] for student, _, _ in pairs]
    forecasts = snapshot.model.mastery(states, [[skill] for _, skill, _ in pairs], snapshot.now)
    found = (
        Stuck(student, skill, known.attempts, probability)
        for (student, skill, known), (probability,) in zip(pairs, forecasts.tolist(), strict=True)
    )
    return sorted(found, key=lambda one: (one.probability, one.student_id, one.skill))


def _learnt(snapshot: Snapshot, student: str, rule: MasteryRule) -> set[str]:
    if OVERALL not in snapshot.states[student].skills:
        return set()
    known = untagged_questions(snapshot.model.vocabulary, snapshot.answers(student).values(), rule)
    verdicts = assess(list(known.values()), [0.0] * len(known), rule, snapshot.now).mastered
    return set(compress(known, verdicts))
