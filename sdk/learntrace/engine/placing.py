"""Gathers from a snapshot what placement decides on."""

from collections.abc import Iterator, Sequence
from random import Random

from learntrace.engine.lessons import as_named
from learntrace.engine.snapshot import Snapshot
from learntrace.model.state import Answer, State
from learntrace.model.steps import DAY
from learntrace.store.skills import read as read_skills
from learntrace.store.skills import skill_names
from learntrace.tutoring.choice import SHORTLIST, QuestionRule
from learntrace.tutoring.logistic import logit_of
from learntrace.tutoring.placement import Item, place
from learntrace.tutoring.recommendation import Reason, Recommendation, explained

# Older answers do not place a student, and their questions may be asked again.
RECENT_S = 30 * DAY
MOST_ANSWERED = 100
# A strong and a weak student are made up, from so many answers on skills that nobody has.
PROBES = 5
LEAST_SLOPE = 0.05


def recommend(
    snapshot: Snapshot,
    student: str,
    candidates: Sequence[str] | None,
    goals: Sequence[str] | None,
    rule: QuestionRule,
) -> Iterator[Recommendation]:
    scope, state = snapshot.scope, snapshot.states[student]
    registered = read_skills(scope.transaction, scope.tenant)
    names, bank = skill_names(registered), scope.pool(candidates)
    if unknown := snapshot.unknown_skills(goals or ()):
        return iter([explained(Reason.UNKNOWN_SKILL, unknown, names=names)])
    wanted = {skill for tags in bank.groups for skill in tags} if goals is None else set(goals)
    recent = dict.fromkeys(
        one.question_id
        for one in snapshot.answers(student).values()
        if one.time is None or one.time > snapshot.now - RECENT_S
    )
    answered = [one for one in recent if wanted.intersection(snapshot.question(one).skills)]
    pool = sorted(
        one
        for tags, group in bank.groups.items()
        if wanted.intersection(tags)
        for one in group.trained + group.new
        if one not in recent
    )
    random = Random(f"{student}/{state.answers}")
    shortlist = random.sample(pool, min(len(pool), SHORTLIST))
    items = _items(snapshot, state, answered[-MOST_ANSWERED:] + shortlist)
    done = len(items) - len(shortlist)
    needs = {skill: one.prerequisites or () for skill, one in registered.items()}
    found = place(items[:done], items[done:], needs, rule.margin, random, names)
    return as_named(snapshot, candidates, found)


def _items(snapshot: Snapshot, state: State, question_ids: list[str]) -> list[Item]:
    weak, strong = State(), State()
    probes = [
        [Answer(f"\0{number}", (f"\0{number}",), score) for number in range(PROBES)]
        for score in (0.0, 1.0)
    ]
    snapshot.model.update([weak, strong], probes)
    own, low, high = (snapshot.forecasts(one, question_ids)[0] for one in (state, weak, strong))
    slopes = (logit_of(high) - logit_of(low)).clip(min=LEAST_SLOPE)
    return [
        Item(id_, snapshot.question(id_).skills, probability, slope)
        for id_, probability, slope in zip(question_ids, own.tolist(), slopes.tolist(), strict=True)
    ]
