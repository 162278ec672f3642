"""Students as they stand at one moment. A read is `apply` without the write, so the two agree."""

import random
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from math import inf
from typing import Any

import numpy as np

from learntrace.engine import checkpoints
from learntrace.engine.dedupe import Applied, News, dedupe
from learntrace.engine.fold import change_in_sums, fold
from learntrace.engine.merging import forward
from learntrace.engine.scope import Scope
from learntrace.engine.steps import Step, whole_steps
from learntrace.engine.tracer import Tracer
from learntrace.engine.write import response_rows
from learntrace.model.state import Answer, SkillState, State
from learntrace.model.vocabulary import OVERALL, KnownQuestion
from learntrace.store import catalog, log, students
from learntrace.store.merges import Merge
from learntrace.store.transaction import Mode
from learntrace.tutoring import calibration
from learntrace.tutoring.calibration import Sums
from learntrace.tutoring.history import judged
from learntrace.tutoring.levels import levels
from learntrace.tutoring.logistic import Doubles
from learntrace.tutoring.verdict import DEFAULT_RULE, MasteryRule, assess
from learntrace.types.errors import InvalidInputError
from learntrace.types.events import StudentEvent
from learntrace.types.results import Basis, Mastery, Prediction

STUDENTS_PER_PAGE = 200
# An `at` that means now may lose a race with an answer, or come from another clock.
CLOCK_SLACK_S = 300
KNOWN_AFTER_TRIES = 10
_UNPRACTISED = SkillState(b"")


class Snapshot:
    """`pending` are these students' events that the database may not have yet."""

    def __init__(
        self,
        scope: Scope,
        student_ids: Sequence[str],
        pending: Sequence[StudentEvent],
        groups: Mapping[str, Merge] = {},
    ) -> None:
        self.scope, self.model, self.now = scope, scope.model, time.time()
        self._groups, counts = groups, Applied()
        if deleted_at := scope.row.deleted_at:
            pending = [event for event in pending if event.recorded_at > deleted_at]
        if groups:
            pending = forward(scope.transaction, scope.tenant, pending, groups, counts)
        self.news = dedupe([scope], [pending], counts)[0] if pending else News(scope)
        (self.folded,) = fold([self.news])
        self.states: dict[str, State] = {}
        for student in student_ids:
            present = self.present(student)
            known = self.folded.get(present) or scope.stored.get(present)
            self.states[student] = (known and known.state) or State()

    def present(self, student: str) -> str:
        """The id that holds the student's log."""
        return self._groups[student].merged_into if student in self._groups else student

    def steps(self, student_ids: Sequence[str]) -> list[list[Step]]:
        present = list(map(self.present, student_ids))
        return list(map(whole_steps(self.news, list(dict.fromkeys(present))).__getitem__, present))

    def move_to(self, at: datetime) -> None:
        """Reads at that time, as if the students did nothing until then."""
        self.now = at.timestamp()
        if any(self.now < (state.time or -inf) - CLOCK_SLACK_S for state in self.states.values()):
            raise InvalidInputError(
                "at: is before a student's last answer. It looks ahead; `history` looks back."
            )

    def answers(self, student: str) -> dict[str, Answer]:
        """In order, by event id."""
        (steps,) = self.steps([student])
        return {step.event_id: step.answer for step in steps}

    def latest(self, student: str, count: int | None) -> tuple[State, dict[str, Answer]]:
        """At least the last `count` answers, or all, with the state from before them."""
        present, start = self.present(student), None
        is_current = present not in self.folded or not self.folded[present].refolded
        if (
            count
            and is_current
            and (most := self.states[student].answers - count) >= checkpoints.FIRST
        ):
            start = checkpoints.resume(self.scope, present, lambda state: state.answers <= most)
        if not start:
            return State(), self.answers(student)
        steps = whole_steps(self.news, [present], {present: start.later})[present]
        return start.state, {step.event_id: step.answer for step in steps}

    def export(self, student: str) -> dict[str, list[dict[str, Any]]]:
        """The only student's rows by table, with those that the pending events will add."""
        student = self.present(student)
        held = students.export(self.scope.transaction, self.scope.tenant, [student, *self._groups])
        responses = response_rows(self.news, self.folded, live=True)
        held["responses"] += map(students.as_json, responses)
        if corrected := self.news.corrected.get(student):
            kept = [row for row in held["corrections"] if row["event_id"] not in corrected]
            held["corrections"] = [*kept, *map(students.as_json, corrected.values())]
        return held

    def question(self, question_id: str) -> KnownQuestion:
        entry = self.scope.entries[question_id]
        return self.model.vocabulary.look_up(entry.same_as or question_id, entry.skills)

    def forecasts(self, state: State, question_ids: Sequence[str]) -> tuple[Doubles, list[int]]:
        """Of questions that the scope has looked up, with the first tries learnt from for each."""
        questions = [self.question(question_id) for question_id in question_ids]
        found = self.model.predict([state], questions, self.now)[0]
        tries = [0] * len(questions)
        if new := [at for at, question in enumerate(questions) if not question.row]:
            subjects = np.array([questions[at].subjects for at in new])
            record = np.array([(state.answers, state.earned)] * len(new))
            cases = calibration.cases_of(self.scope.owner, subjects, found[new], record)
            sums = self._sums(set(cases.subjects.ravel().tolist()))
            found[new] = calibration.calibrated(cases, sums)
            for at, subject in zip(new, cases.subjects[:, -1].tolist(), strict=True):
                tries[at] = sums[subject][0]
        return found.astype(np.float64), tries

    def predict(self, student: str, question_ids: Sequence[str]) -> dict[str, Prediction]:
        self.scope.look_up(question_ids)
        state = self.states[student]
        probabilities, tries = self.forecasts(state, question_ids)
        return {
            id_: Prediction(probability, _basis(state, self.question(id_), count), self.model.id)
            for id_, probability, count in zip(
                question_ids, probabilities.tolist(), tries, strict=True
            )
        }

    def mastery(
        self, rule: MasteryRule, skills: Sequence[str] | None = None
    ) -> dict[str, dict[str, Mastery]]:
        """Every student's mastery of `skills`, or of the skills that they have practised."""
        if skills and (now := self.scope.row.new_names).keys() & skills:
            found = self.mastery(rule, self.scope.row.present(skills)).items()
            return {id_: {name: own[now.get(name, name)] for name in skills} for id_, own in found}
        names, known, probabilities = self._practice(rule, skills)
        each = map(Mastery, *assess(known, probabilities, rule, self.now), strict=True)
        unknown = self._unknown(skills) if skills else {}
        return {
            student: dict(zip(own, islice(each, len(own)), strict=True)) | unknown
            for student, own in zip(self.states, names, strict=True)
        }

    def levels(self, rule: MasteryRule) -> dict[str, dict[str, tuple[int, float]]]:
        """The `Level` and the probability of each practised skill, and no more."""
        names, known, probabilities = self._practice(rule, None)
        found = levels(known, np.array(probabilities, np.float32), rule, self.now)
        each = zip(found.tolist(), probabilities, strict=True)
        return {
            student: dict(zip(own, islice(each, len(own)), strict=True))
            for student, own in zip(self.states, names, strict=True)
        }

    def _practice(
        self, rule: MasteryRule, skills: Sequence[str] | None
    ) -> tuple[list[Sequence[str]], list[SkillState], list[float]]:
        """Each student's skills, then the state and the forecast of all those in turn."""
        if rule != DEFAULT_RULE:
            self._judge_by(rule)
        states = list(self.states.values())
        names = [sorted(state.skills) if skills is None else skills for state in states]
        forecasts = self.model.mastery(states, names, self.now).tolist()
        known: list[SkillState] = []
        probabilities: list[float] = []
        for state, own, forecast in zip(states, names, forecasts, strict=True):
            known += [state.skills.get(skill, _UNPRACTISED) for skill in own]
            probabilities += forecast[: len(own)]
        return names, known, probabilities

    @cached_property
    def _unwritten(self) -> Sums:
        return change_in_sums(self.folded.values())

    def _sums(self, subjects: set[int]) -> Sums:
        stored, unwritten = self.scope.sums(subjects), self._unwritten
        return stored | {one: stored[one] + unwritten[one] for one in subjects & unwritten.keys()}

    def _judge_by(self, rule: MasteryRule) -> None:
        """States know when the default rule first held. For another, only the log does."""
        for some in log.in_groups(self.scope.transaction, self.scope.tenant, self.states):
            runs = [[step.answer for step in steps] for steps in self.steps(some)]
            for student, fresh in zip(some, judged(self.model.vocabulary, runs, rule), strict=True):
                for skill, known in self.states[student].skills.items():
                    known.first_mastered = fresh.skills.get(skill, known).first_mastered

    def unknown_skills(self, skills: Sequence[str]) -> set[str]:
        """Names that nothing in the tenant uses."""
        doubtful = set(skills).difference([OVERALL], self.model.vocabulary.skill_rows)
        doubtful.difference_update(*(state.skills for state in self.states.values()))
        if doubtful:
            doubtful.difference_update(*{entry.skills for entry in self.scope.entries.values()})
        if doubtful:
            doubtful -= catalog.skills_in_use(self.scope.transaction, self.scope.tenant)
        return doubtful

    def _unknown(self, skills: Sequence[str]) -> dict[str, Mastery]:
        """A student's record says nothing of a skill that does not exist."""
        if not (doubtful := self.unknown_skills(skills)):
            return {}
        newcomer = self.model.mastery([State()], [[""]], None)[0].tolist()
        (prior,) = map(Mastery, *assess([_UNPRACTISED], newcomer, DEFAULT_RULE, None), strict=True)
        return dict.fromkeys(doubtful, replace(prior, known=False))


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


def _basis(state: State, question: KnownQuestion, tries: int) -> Basis:
    is_known = question.row or tries >= KNOWN_AFTER_TRIES
    if not state.skills:
        return Basis.NEW_STUDENT if is_known or any(question.skill_rows) else Basis.PRIOR
    if is_known:
        return Basis.QUESTION
    return Basis.STUDENT if question.skills == (OVERALL,) else Basis.SKILL
