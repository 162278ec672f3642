"""The tenant's questions and skills. They go straight to the database, not through Kafka."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from learntrace.client.base import ClientBase
from learntrace.store import catalog
from learntrace.store.transaction import Mode, Transaction
from learntrace.types.inputs import Question, Skill, each_as

T = TypeVar("T")

QUESTIONS_AT_ONCE = 5000


class Catalog(ClientBase):
    def register_questions(self, questions: Iterable[Question | Mapping[str, Any]]) -> None:
        """Adds or changes questions. New skills apply to past answers too."""
        valid = each_as(Question, questions, "questions")
        for first in range(0, len(valid), QUESTIONS_AT_ONCE):
            self._register(catalog.register_questions, valid[first : first + QUESTIONS_AT_ONCE])

    def register_skills(self, skills: Iterable[Skill | Mapping[str, Any]]) -> None:
        """Adds or changes skills' names and prerequisites. It refuses a cycle, and names it."""
        self._register(catalog.register_skills, each_as(Skill, skills, "skills"))

    def questions(self) -> dict[str, Question]:
        """The catalog: registered questions, and those that the database has answers to."""
        return self._read_catalog(catalog.read_questions)

    def skills(self) -> dict[str, Skill]:
        """The registered skills."""
        return self._read_catalog(catalog.read_skills)

    def _register(self, store: Callable[[Transaction, str, T], None], items: T) -> None:
        tracer = self._link.tracer
        self._link.bounded(
            lambda: tracer.write(lambda transaction: store(transaction, self.tenant, items))
        )

    def _read_catalog(self, read: Callable[[Transaction, str], T]) -> T:
        def work() -> T:
            with self._link.tracer.transaction(Mode.READ) as transaction:
                return read(transaction, self.tenant)

        return self._link.bounded(work)
