"""Students as they stand at one moment, for the client's reads."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from learntrace.model.runtime import Model
from learntrace.model.state import SkillState, State
from learntrace.model.vocabulary import OVERALL, KnownQuestion
from learntrace.store.catalog import Entry
from learntrace.tutoring.mastered import MasteryRule
from learntrace.types.results import Basis, Mastery, Prediction

_UNPRACTISED = SkillState(b"")


@dataclass(slots=True)
class View:
    model: Model
    states: Mapping[str, State]
    entries: Mapping[str, Entry]
    now: float = field(default_factory=time.time)

    def question(self, question_id: str) -> KnownQuestion:
        return self.model.vocabulary.look_up(question_id, self.entries[question_id].skills)

    def predict(self, student: str, question_ids: Sequence[str]) -> dict[str, Prediction]:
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


def _basis(state: State, question: KnownQuestion) -> Basis:
    if not state.skills:
        return Basis.NEW_STUDENT if question.row or any(question.skill_rows) else Basis.PRIOR
    if question.row:
        return Basis.QUESTION
    return Basis.STUDENT if question.skills == (OVERALL,) else Basis.SKILL
