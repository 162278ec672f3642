"""What a student knows now."""

from collections.abc import Iterable
from datetime import datetime

from learntrace.client.base import ClientBase, checked_id, checked_ids, checked_question_ids
from learntrace.types.fields import IdLike
from learntrace.types.results import Mastery, Prediction


class Reading(ClientBase):
    def predict(
        self, student_id: IdLike, question_ids: Iterable[IdLike], *, at: datetime | None = None
    ) -> dict[str, Prediction]:
        """The student's chance of answering each question right, if it were asked next.

        `at` looks ahead to that time, such as an exam, as if there were no practice until then.
        """
        student = checked_id(student_id)
        questions = checked_question_ids(question_ids, "question_ids")
        return self._read([student], lambda now: now.predict(student, questions), at)

    def mastery(
        self,
        student_id: IdLike,
        skills: Iterable[IdLike] | None = None,
        *,
        at: datetime | None = None,
    ) -> dict[str, Mastery]:
        """The student's mastery of `skills`, or of every skill that they have practised."""
        student = checked_id(student_id)
        return self._mastery([student], skills, at)[student]

    def class_mastery(
        self,
        student_ids: Iterable[IdLike],
        skills: Iterable[IdLike] | None = None,
        *,
        at: datetime | None = None,
    ) -> dict[str, dict[str, Mastery]]:
        """`mastery` by student, for any number of students in the same few queries."""
        return self._mastery(checked_ids(student_ids, "student_ids"), skills, at)

    def _mastery(
        self, students: list[str], skills: Iterable[IdLike] | None, at: datetime | None
    ) -> dict[str, dict[str, Mastery]]:
        names = None if skills is None else checked_ids(skills, "skills")
        return self._read(students, lambda now: now.mastery(self.mastery_rule, names), at)
