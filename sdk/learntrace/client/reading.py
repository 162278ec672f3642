"""What a student knows now."""

from collections.abc import Iterable

from learntrace.client.base import ClientBase, checked_id, checked_ids, checked_question_ids
from learntrace.types.fields import IdLike
from learntrace.types.results import Mastery, Prediction


class Reading(ClientBase):
    def predict(self, student_id: IdLike, question_ids: Iterable[IdLike]) -> dict[str, Prediction]:
        """The student's chance of answering each question right, if it were asked next."""
        student = checked_id(student_id)
        questions = checked_question_ids(question_ids, "question_ids")
        return self._stores.read(
            self.tenant, [student], lambda now: now.predict(student, questions)
        )

    def mastery(
        self, student_id: IdLike, skills: Iterable[IdLike] | None = None
    ) -> dict[str, Mastery]:
        """The student's mastery of `skills`, or of every skill that they have practised."""
        student = checked_id(student_id)
        return self._mastery([student], skills)[student]

    def class_mastery(
        self, student_ids: Iterable[IdLike], skills: Iterable[IdLike] | None = None
    ) -> dict[str, dict[str, Mastery]]:
        """`mastery` by student, for any number of students in the same few queries."""
        return self._mastery(checked_ids(student_ids, "student_ids"), skills)

    def _mastery(
        self, students: list[str], skills: Iterable[IdLike] | None
    ) -> dict[str, dict[str, Mastery]]:
        names = None if skills is None else checked_ids(skills, "skills")
        return self._stores.read(
            self.tenant, students, lambda now: now.mastery(self.mastery_rule, names)
        )
