"""What the answers say about the questions."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import batched

from learntrace.client.base import checked_ids
from learntrace.client.catalog import Catalog
from learntrace.engine.snapshot import STUDENTS_PER_PAGE, Snapshot
from learntrace.store import students
from learntrace.store.skills import skill_names
from learntrace.tutoring.health.report import QuestionReport, question_report
from learntrace.tutoring.health.tries import Try
from learntrace.types.fields import IdLike
from learntrace.types.inputs import Question


class Health(Catalog):
    def question_report(
        self, student_ids: Iterable[IdLike] | None = None
    ) -> dict[str, QuestionReport]:
        """Each question's difficulty, discrimination, options and flags; the most pressing first.

        It reads all the answers of the tenant, or of one class, so keep it out of a student's way.
        """
        given = None if student_ids is None else checked_ids(student_ids, "student_ids")
        catalog = self.questions()

        def answers(snapshot: Snapshot) -> list[list[Try]]:
            whole = snapshot.steps(list(dict.fromkeys(map(snapshot.present, snapshot.states))))
            for id_, skills in snapshot.scope.new_tags.items():  # from events on their way
                catalog[id_] = catalog.get(id_, Question(id_)).model_copy(update={"skills": skills})
            return [
                [Try(one.question_id, one.score, one.time, choice) for _, _, one, choice in steps]
                for steps in whole
            ]

        pages = batched(
            self._students() if given is None else given, STUDENTS_PER_PAGE, strict=False
        )
        each = (student for page in pages for student in self._read(page, answers))
        return question_report(each, catalog, skill_names(self.skills()))

    def _students(self) -> Iterator[str]:
        unseen = {id_ for tenant, id_ in self._stores.pending_students() if tenant == self.tenant}
        after = ""
        while page := self._query(partial(students.next_page, after=after, most=STUDENTS_PER_PAGE)):
            yield from page
            unseen, after = unseen.difference(page), page[-1]
        yield from sorted(unseen)
