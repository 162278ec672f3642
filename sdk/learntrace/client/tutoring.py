"""What to teach next."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import islice
from typing import Annotated

from pydantic import Field, TypeAdapter

from learntrace.client.base import ClientBase, checked_id, checked_ids, checked_question_ids
from learntrace.engine.snapshot import Snapshot
from learntrace.model.state import Answer, State
from learntrace.store import catalog
from learntrace.tutoring.choice import MOST_RECOMMENDED, Learner, QuestionRule, recommend
from learntrace.tutoring.evidence import too_easy
from learntrace.tutoring.history import MasteryChange, replay
from learntrace.tutoring.lesson import Lesson, Tags
from learntrace.tutoring.recommendation import Recommendation
from learntrace.tutoring.standing import standings
from learntrace.tutoring.stuck import Stuck, StuckRule, find_stuck
from learntrace.types.errors import InvalidInputError
from learntrace.types.fields import Count, IdLike, adapter, checked
from learntrace.types.inputs import Skill
from learntrace.types.results import Mastery

_COUNT: TypeAdapter[int] = adapter(Annotated[Count, Field(ge=1, le=MOST_RECOMMENDED)])


class Tutoring(ClientBase):
    def next_question(
        self,
        student_id: IdLike,
        candidates: Iterable[IdLike] | None = None,
        skills: Iterable[IdLike] | None = None,
        *,
        rule: QuestionRule | None = None,
    ) -> Recommendation:
        """The question to ask now, and why. Without a `question_id`, the reason says why not.

        It comes from `candidates`, or else the whole catalog, and works towards mastery of
        `skills`, or else of all the candidates' skills. It stays the same until the next answer.
        """
        return next(self._recommend(student_id, candidates, skills, rule))

    def next_questions(
        self,
        student_id: IdLike,
        candidates: Iterable[IdLike] | None = None,
        skills: Iterable[IdLike] | None = None,
        *,
        count: int = 5,
        rule: QuestionRule | None = None,
    ) -> list[Recommendation]:
        """Up to `count` different questions, the best first. If none, `next_question` says why."""
        count = checked(_COUNT, count, "count")
        found = islice(self._recommend(student_id, candidates, skills, rule), count)
        return [one for one in found if one.question_id is not None]

    def due_for_review(self, student_id: IdLike) -> dict[str, Mastery]:
        """Skills that were mastered after an answer on them and are not now, weakest first."""
        student, rule = checked_id(student_id), self.mastery_rule

        def read(view: Snapshot) -> dict[str, Mastery]:
            mastery = view.mastery(rule)[student]
            known = view.states[student].skills
            lacking = {
                skill
                for skill, now in mastery.items()
                if not now.mastered and known[skill].evidence >= rule.min_evidence
            }
            due = {skill for skill in lacking if rule.reached(known[skill])}
            # Only the log knows of mastery that later answers undid, as a failed review does.
            if doubtful := lacking - due:
                changes = replay(view.model, _answers(view, student), doubtful, rule)
                due.update(change.skill for change in changes if change.mastered)
            weakest_first = sorted(due, key=lambda skill: (mastery[skill].probability, skill))
            return {skill: mastery[skill] for skill in weakest_first}

        return self._stores.read(self.tenant, [student], read)

    def history(self, student_id: IdLike, skill: IdLike | None = None) -> list[MasteryChange]:
        """What each answer did to mastery, oldest first, by the active model and today's tags."""
        student = checked_id(student_id)
        only = None if skill is None else [checked_id(skill, "skill")]
        view, answers = self._stores.read(
            self.tenant, [student], lambda view: (view, _answers(view, student))
        )
        skills = only or view.states[student].skills
        return list(replay(view.model, answers, skills, self.mastery_rule))

    def stuck(
        self,
        student_ids: Iterable[IdLike],
        skills: Iterable[IdLike] | None = None,
        *,
        rule: StuckRule | None = None,
    ) -> list[Stuck]:
        """Who has practised which skill much and gained little, the lowest mastery first."""
        students = checked_ids(student_ids, "student_ids")
        names = None if skills is None else checked_ids(skills, "skills")
        rule = _checked_rule(rule, StuckRule)
        view = self._stores.read(self.tenant, students, lambda view: view)
        if names is None:
            names = list({skill for state in view.states.values() for skill in state.skills})
        newcomer = view.model.mastery([State()], [names], None)[0][0].tolist()
        return find_stuck(
            view.states, dict(zip(names, newcomer, strict=True)), rule, self.mastery_rule
        )

    def _recommend(
        self,
        student_id: IdLike,
        candidates: Iterable[IdLike] | None,
        skills: Iterable[IdLike] | None,
        rule: QuestionRule | None,
    ) -> Iterator[Recommendation]:
        student = checked_id(student_id)
        given = None if candidates is None else checked_question_ids(candidates, "candidates")
        goals = None if skills is None else checked_ids(skills, "skills")
        rule = _checked_rule(rule, QuestionRule)

        def read(view: Snapshot) -> tuple[Snapshot, list[str], dict[str, Skill]]:
            scope = view.scope
            if given is None:
                scope.look_up_all()
            question_ids = list(scope.entries) if given is None else given
            scope.look_up(question_ids)
            return view, question_ids, catalog.read_skills(scope.transaction, self.tenant)

        view, question_ids, registered = self._stores.read(self.tenant, [student], read)
        lesson = self._lesson(view, student, question_ids, goals, registered)
        names = {skill: one.name for skill, one in registered.items() if one.name}
        return recommend(lesson, _learner(view, student), rule, names)

    def _lesson(
        self,
        view: Snapshot,
        student: str,
        question_ids: list[str],
        goals: list[str] | None,
        registered: dict[str, Skill],
    ) -> Lesson:
        questions: dict[Tags, list[str]] = defaultdict(list)
        for question_id in question_ids:
            entry = view.scope.entries[question_id]
            if not entry.retired:
                questions[entry.skills or view.question(question_id).skills].append(question_id)
        asked = {skill for tags in questions for skill in tags}
        needs = {skill: one.prerequisites for skill, one in registered.items() if one.prerequisites}
        named = list(asked.union(goals or (), needs, *needs.values()))
        return Lesson(
            questions,
            asked if goals is None else goals,
            needs,
            standings(view.model, view.states[student], named, self.mastery_rule, view.now),
            cache(partial(too_easy, view.model, question_ids)),
        )


def _learner(view: Snapshot, student: str) -> Learner:
    state = view.states[student]
    attempts = sum(known.attempts for known in state.skills.values())
    return Learner(
        f"{student}/{attempts}",
        state.recent,
        lambda ids: view.model.predict([state], [*map(view.question, ids)], view.now)[0].tolist(),
        view.model.vocabulary.question_rows,
    )


def _answers(view: Snapshot, student: str) -> list[tuple[str, Answer]]:
    return [(step.event_id, step.answer) for step in view.steps(student)]


def _checked_rule[R](rule: R | None, kind: type[R]) -> R:
    if rule is None:
        return kind()
    if not isinstance(rule, kind):
        raise InvalidInputError(f"rule: should be a learntrace.{kind.__name__}")
    return rule
