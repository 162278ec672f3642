"""What to teach next."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Annotated

from pydantic import Field, TypeAdapter

from learntrace.client.base import (
    ClientBase,
    checked_id,
    checked_ids,
    checked_question_ids,
    checked_rule,
)
from learntrace.engine import lessons, placing
from learntrace.engine.snapshot import Snapshot
from learntrace.tutoring.choice import MOST_RECOMMENDED, QuestionRule
from learntrace.tutoring.history import MasteryChange, changes
from learntrace.tutoring.recommendation import Recommendation
from learntrace.tutoring.stuck import Stuck, StuckRule
from learntrace.types.fields import Count, IdLike, adapter, checked
from learntrace.types.results import Mastery

_COUNT: TypeAdapter[int] = adapter(Annotated[Count, Field(ge=1, le=MOST_RECOMMENDED)])
_LAST: TypeAdapter[int] = adapter(Annotated[Count, Field(ge=1)])


class Tutoring(ClientBase):
    def next_question(
        self,
        student_id: IdLike,
        candidates: Iterable[IdLike] | None = None,
        skills: Iterable[IdLike] | None = None,
        *,
        rule: QuestionRule | None = None,
        at: datetime | None = None,
    ) -> Recommendation:
        """The question to ask now, and why. Without a `question_id`, the reason says why not.

        It comes from `candidates`, or else the whole catalog, and works towards mastery of
        `skills`, or else of all the candidates' skills. It stays the same until the student, or
        anyone whom the forecasts learn from, answers again.
        """
        return next(self._recommend(student_id, candidates, skills, rule, at))

    def next_questions(
        self,
        student_id: IdLike,
        candidates: Iterable[IdLike] | None = None,
        skills: Iterable[IdLike] | None = None,
        *,
        count: int = 5,
        rule: QuestionRule | None = None,
        at: datetime | None = None,
    ) -> list[Recommendation]:
        """Up to `count` different questions, the best first. If none, `next_question` says why."""
        count = checked(_COUNT, count, "count")
        found = islice(self._recommend(student_id, candidates, skills, rule, at), count)
        return [one for one in found if one.question_id is not None]

    def due_for_review(
        self, student_id: IdLike, *, at: datetime | None = None
    ) -> dict[str, Mastery]:
        """Skills that were mastered once and are not now, or `at` that time; the weakest first."""
        student = checked_id(student_id)

        def read(now: Snapshot) -> dict[str, Mastery]:
            mastery, known = now.mastery(self.mastery_rule)[student], now.states[student].skills
            due = (
                (skill, one)
                for skill, one in mastery.items()
                if known[skill].first_mastered is not None and not one.mastered
            )
            return dict(sorted(due, key=lambda item: item[1].probability))

        return self._read([student], read, at)

    def history(
        self, student_id: IdLike, skill: IdLike | None = None, *, last: int | None = None
    ) -> list[MasteryChange]:
        """What each answer did to mastery, oldest first, by the active model and today's tags.

        With `last`, only so many of the latest answers.
        """
        student = checked_id(student_id)
        named = None if skill is None else [checked_id(skill, "skill")]
        count = None if last is None else checked(_LAST, last, "last")
        model, (state, answers), only = self._read(
            [student],
            lambda now: (
                now.model,
                now.latest(student, None if named else count),
                _present(now, named),
            ),
        )
        every = changes(model, state, answers, self.mastery_rule)
        found = [change for change in every if only is None or change.skill in only]
        wanted = set(list(dict.fromkeys(change.event_id for change in found))[-(count or 0) :])
        return [change for change in found if change.event_id in wanted]

    def stuck(
        self,
        student_ids: Iterable[IdLike],
        skills: Iterable[IdLike] | None = None,
        *,
        rule: StuckRule | None = None,
    ) -> list[Stuck]:
        """Who has practised which skill much, and misses more than they know; the weakest first."""
        students = checked_ids(student_ids, "student_ids")
        names = None if skills is None else checked_ids(skills, "skills")
        stuck_rule = checked_rule(rule, StuckRule)
        return self._read(
            students, lambda now: lessons.stuck(now, _present(now, names), stuck_rule)
        )

    def _recommend(
        self,
        student_id: IdLike,
        candidates: Iterable[IdLike] | None,
        skills: Iterable[IdLike] | None,
        rule: QuestionRule | None,
        at: datetime | None,
    ) -> Iterator[Recommendation]:
        student = checked_id(student_id)
        given = None if candidates is None else checked_question_ids(candidates, "candidates")
        goals = None if skills is None else checked_ids(skills, "skills")
        chosen = checked_rule(rule, QuestionRule)

        def recommend(now: Snapshot) -> Iterator[Recommendation]:
            aims = _present(now, goals)
            if chosen.goal == "assess":
                return placing.recommend(now, student, given, aims, chosen)
            return lessons.recommend(now, student, given, aims, self.mastery_rule, chosen)

        return self._read([student], recommend, at)


def _present(now: Snapshot, skills: list[str] | None) -> list[str] | None:
    """A skill that was renamed still answers to its old name."""
    names = now.scope.row.new_names
    return skills and list(dict.fromkeys(names.get(skill, skill) for skill in skills))
