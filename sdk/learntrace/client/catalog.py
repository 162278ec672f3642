"""The tenant's questions and skills. They go straight to the database, not through Kafka."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import batched
from typing import Any

from learntrace.client.base import ClientBase
from learntrace.store import catalog
from learntrace.store.transaction import Mode, Transaction
from learntrace.tutoring.prerequisites import require_no_cycle
from learntrace.types.inputs import Question, Skill, each_as

QUESTIONS_AT_ONCE = 5000


class Catalog(ClientBase):
    def register_questions(self, questions: Iterable[Question | Mapping[str, Any]]) -> None:
        """Adds or changes questions. New skills apply to past answers too."""
        valid = each_as(Question, questions, "questions")
        for some in batched(valid, QUESTIONS_AT_ONCE, strict=False):
            self._write(partial(catalog.register_questions, tenant=self.tenant, questions=some))

    def register_skills(self, skills: Iterable[Skill | Mapping[str, Any]]) -> None:
        """Adds or changes skills' names and prerequisites. It refuses a cycle, and names it."""
        valid = each_as(Skill, skills, "skills")
        self._write(
            lambda transaction: require_no_cycle(
                catalog.register_skills(transaction, self.tenant, valid)
            )
        )

    def questions(self) -> dict[str, Question]:
        """The catalog: registered questions, and those that the database has answers to."""
        return self._read_catalog(catalog.read_questions)

    def skills(self) -> dict[str, Skill]:
        """The registered skills."""
        return self._read_catalog(catalog.read_skills)

    def _write(self, work: Callable[[Transaction], None]) -> None:
        self._stores.bounded(lambda: self._stores.tracer.write(work))

    def _read_catalog[T](self, read: Callable[[Transaction, str], T]) -> T:
        def work() -> T:
            with self._stores.tracer.transaction(Mode.READ) as transaction:
                return read(transaction, self.tenant)

        return self._stores.bounded(work)
