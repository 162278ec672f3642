"""The tenant's questions and skills. They go straight to the database, not through Kafka."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import batched
from typing import Any

from learntrace.client.base import ClientBase
from learntrace.store import catalog
from learntrace.store import skills as stored_skills
from learntrace.store.transaction import Transaction
from learntrace.tutoring.prerequisites import require_no_cycle
from learntrace.types.inputs import Question, Skill, each_as

QUESTIONS_AT_ONCE = 5000


class Catalog(ClientBase):
    def register_questions(self, questions: Iterable[Question | Mapping[str, Any]]) -> None:
        """Adds or changes questions. New skills apply to past answers too."""
        valid = each_as(Question, questions, "questions")
        for some in batched(valid, QUESTIONS_AT_ONCE, strict=False):
            self._edit(partial(catalog.register_questions, name=self.tenant, questions=some))

    def register_skills(self, skills: Iterable[Skill | Mapping[str, Any]]) -> None:
        """Adds or changes skills' names and prerequisites. It refuses a cycle, and names it."""
        valid = each_as(Skill, skills, "skills")

        def register(transaction: Transaction) -> bool:
            changed = stored_skills.register(transaction, self.tenant, valid)
            require_no_cycle(stored_skills.read(transaction, self.tenant))
            return changed

        self._edit(register)

    def questions(self) -> dict[str, Question]:
        """The catalog: registered questions, and those that the database has answers to."""
        return self._query(catalog.read_questions)

    def skills(self) -> dict[str, Skill]:
        """The registered skills."""
        return self._query(stored_skills.read)

    def _edit(self, work: Callable[[Transaction], bool]) -> None:
        if self._stores.bounded(lambda: self._stores.tracer.write(work)):
            self._stores.note_edit(self.tenant, "catalog_edit")
