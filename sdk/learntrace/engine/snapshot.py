"""Students as they stand at one moment. A read is `apply` without the write, so the two agree."""

import random
import time
from collections.abc import Iterator, Sequence
from typing import Any

from learntrace.engine.dedupe import Applied, dedupe
from learntrace.engine.fold import Step, fold, whole_steps
from learntrace.engine.scope import Scope
from learntrace.engine.tracer import Tracer
from learntrace.engine.write import response_rows
from learntrace.model.state import SkillState, State
from learntrace.model.vocabulary import OVERALL, KnownQuestion
from learntrace.store import students
from learntrace.store.transaction import Mode
from learntrace.tutoring.mastered import MasteryRule
from learntrace.types.events import Event
from learntrace.types.results import Basis, Mastery, Prediction

STUDENTS_PER_PAGE = 200
_UNPRACTISED = SkillState(b"")


class Snapshot:
    """`pending` are these students' events that the database may not have yet."""

    def __init__(self, scope: Scope, student_ids: Sequence[str], pending: Sequence[Event]) -> None:
        self.scope, self.model, self.now = scope, scope.model, time.time()
        self.news = dedupe(scope, pending, Applied())
        self.folded = fold(scope, self.news)
        self.states: dict[str, State] = {}
        for student in student_ids:
            known = self.folded.get(student) or scope.stored.get(student)
            self.states[student] = (known and known.state) or State()

    def steps(self, student: str) -> list[Step]:
        return whole_steps(self.scope, self.news, [student])[student]

    def export(self, student: str) -> dict[str, list[dict[str, Any]]]:
        """The only student's rows by table, with those that the pending events will add."""
        held = students.export(self.scope.transaction, self.scope.tenant, student)
        responses = response_rows(self.scope, self.news, self.folded, live=True)
        held["responses"] += map(students.as_json, responses)
        if corrected := self.news.corrected.get(student):
            kept = [row for row in held["corrections"] if row["event_id"] not in corrected]
            held["corrections"] = [*kept, *map(students.as_json, corrected.values())]
        return held

    def question(self, question_id: str) -> KnownQuestion:
        return self.model.vocabulary.look_up(question_id, self.scope.entries[question_id].skills)

    def predict(self, student: str, question_ids: Sequence[str]) -> dict[str, Prediction]:
        self.scope.look_up(question_ids)
        state = self.states[student]
        questions = [self.question(question_id) for question_id in question_ids]
        probabilities = self.model.predict([state], questions, self.now)[0].tolist()
        return {
            question_id: Prediction(probability, _basis(state, question), self.model.id)
            for question_id, question, probability in zip(
                question_ids, questions, probabilities, strict=True
            )
        }

    def mastery(
        self, rule: MasteryRule, skills: Sequence[str] | None = None
    ) -> dict[str, dict[str, Mastery]]:
        """Every student's mastery of `skills`, or of the skills that they have practised."""
        states = list(self.states.values())
        names = [sorted(state.skills) if skills is None else skills for state in states]
        probabilities, evidences = self.model.mastery(states, names, self.now)
        found: dict[str, dict[str, Mastery]] = {}
        for student, state, *row in zip(
            self.states, states, names, probabilities.tolist(), evidences.tolist(), strict=True
        ):
            found[student] = mastery = {}
            for skill, probability, evidence in zip(*row, strict=False):
                known = state.skills.get(skill, _UNPRACTISED)
                mastered = rule.holds(known, probability, evidence, self.now)
                mastery[skill] = Mastery(probability, known.attempts, mastered, known.practiced_at)
        return found


def pages(tracer: Tracer, tenant: str, share: float = 1.0) -> Iterator[Snapshot]:
    """The tenant's students, or a random share of them, in order. Each page is a transaction."""
    after = ""
    while True:
        with tracer.transaction(Mode.SNAPSHOT) as transaction:
            page = students.next_page(transaction, tenant, after, STUDENTS_PER_PAGE)
            if not page:
                return
            sample = [student for student in page if random.random() < share]
            yield Snapshot(tracer.scope(transaction, tenant, sample), sample, ())
        after = page[-1]


def _basis(state: State, question: KnownQuestion) -> Basis:
    if not state.skills:
        return Basis.NEW_STUDENT if question.row or any(question.skill_rows) else Basis.PRIOR
    if question.row:
        return Basis.QUESTION
    return Basis.STUDENT if question.skills == (OVERALL,) else Basis.SKILL
