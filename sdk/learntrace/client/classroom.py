"""The reads that the teacher's pages need beyond the public ones."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from learntrace.client.base import ClientBase
from learntrace.engine.snapshot import Snapshot
from learntrace.engine.steps import Step
from learntrace.store import courses, merges, students
from learntrace.tutoring.verdict import as_datetime

type Grid = dict[str, dict[str, tuple[int, float]]]


class Classroom(ClientBase):
    def __init__(self, client: ClientBase) -> None:
        super().__init__(client._stores, client.tenant, client.mastery_rule)
        self.tracer = self._stores.tracer

    def levels(
        self, student_ids: Sequence[str], at: datetime | None = None
    ) -> tuple[Grid, datetime | None]:
        """With the time of these students' latest answer."""

        def read(now: Snapshot) -> tuple[Grid, datetime | None]:
            latest = max(filter(None, (state.time for state in now.states.values())), default=None)
            return now.levels(self.mastery_rule), as_datetime(latest)

        return self._read(student_ids, read, at)

    def answers(self, student_id: str, course: str | None) -> list[Step]:
        """In the course or in none."""

        def read(now: Snapshot) -> list[Step]:
            where = now.scope.transaction, self.tenant, course or "", now.present(student_id)
            hidden = courses.answered_elsewhere(*where) if course else ()
            return [step for step in now.steps([student_id])[0] if step.event_id not in hidden]

        return self._read([student_id], read)

    def refold(self, student_ids: Sequence[str]) -> None:
        """After a change of tags, which every read would otherwise work out again."""
        self.tracer.refold(self.tenant, self.present(student_ids))

    def courses(self) -> dict[str, int]:
        """With the number of students who have answered in each."""
        return self._query(courses.sizes)

    def students(self, after: str, most: int) -> list[str]:
        return self._query(partial(students.next_page, after=after, most=most))

    def students_of(self, course: str) -> list[str]:
        return self._query(partial(courses.students, course=course))

    def present(self, student_ids: Sequence[str]) -> list[str]:
        """The ids that their answers are under, which differ after a merge."""
        into = self._query(partial(merges.present, students=student_ids))
        return list(dict.fromkeys(into.get(id_, id_) for id_ in student_ids))

    def courses_of(self, student_ids: Sequence[str]) -> set[str]:
        return self._query(partial(courses.of_students, student_ids=self.present(student_ids)))

    def questions_of(self, course: str, student_ids: Sequence[str]) -> dict[str, tuple[str, ...]]:
        """What these students answered in the course, or in none, with the skills."""

        def read(now: Snapshot) -> dict[str, tuple[str, ...]]:
            ids = courses.questions(now.scope.transaction, self.tenant, course, present)
            now.scope.look_up(ids)
            return {now.scope.entries[id_].same_as or id_: now.question(id_).skills for id_ in ids}

        present = self.present(student_ids)
        return self._read([], read)
