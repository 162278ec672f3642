"""Works out students' new states, reading the database but not writing it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from learntrace.engine.dedupe import Applied, Intake, sift
from learntrace.model.runtime import Model
from learntrace.model.state import Answer, State
from learntrace.model.steps import take_steps
from learntrace.store import catalog, log, states
from learntrace.store.catalog import Entry, Tags
from learntrace.store.erasures import Erasures, blocks
from learntrace.store.log import Correction, Logged
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import Transaction
from learntrace.types.events import Event, Order, ResponseEvent, order_of

# Whole logs are read for this many students at a time, which bounds a refold's memory.
REFOLDS_AT_ONCE = 200


class Scope(NamedTuple):
    tenant: Tenant
    model: Model
    erasures: Erasures


class Step(NamedTuple):
    """A response that counts, with its corrections made and the catalog's skills."""

    order: Order
    answer: Answer


def steps_of(
    responses: Iterable[ResponseEvent | Logged],
    corrections: Mapping[str, Correction] | None,
    entries: Mapping[str, Entry],
) -> list[Step]:
    steps = []
    for response in responses:
        score: float | None = response.score
        if corrections and response.event_id in corrections:
            score = corrections[response.event_id].score
        if score is None:
            continue
        order = order_of(response.occurred_at, response.recorded_at, response.event_id)
        answer = Answer(
            response.question_id,
            entries[response.question_id].skills,
            score,
            order[0] if response.occurred_at else None,
            response.duration_s,
            response.hints,
        )
        steps.append(Step(order, answer))
    steps.sort()
    return steps


class Plan:
    """The states of one tenant's `students`, and of those whom `events` name, after the events."""

    def __init__(
        self,
        transaction: Transaction,
        scope: Scope,
        events: Sequence[Event],
        students: Collection[str] = (),
        *,
        counts: Applied | None = None,
        from_scratch: bool = False,
        tags_on_the_way: Callable[[str, str], Tags] | None = None,
    ) -> None:
        self.scope = scope
        self._transaction = transaction
        self._tags_on_the_way = tags_on_the_way
        tenant, model, erasures = scope
        with_events = {event.student_id for event in events}
        everyone = sorted(with_events.union(students))
        # Versions are read first, so that whatever commits after this makes the write fail.
        self.stored = states.read(transaction, tenant.name, everyone)
        self.states: dict[str, State] = {}
        self.entries: dict[str, Entry] = {}
        self.new_tags: dict[str, Tags] = {}  # what the events add to the catalog
        self.touched: dict[str, Collection[str]] = {}  # moved skills, by student to be written
        self.refolded: set[str] = set()
        self.predicted: dict[str, dict[str, float]] = {}  # by student and id of new responses

        unusable, outdated = set(), set()
        for student in everyone:
            stored = self.stored.get(student)
            self.states[student] = stored.state if stored and stored.state else State()
            if from_scratch or (stored and not (stored.state and stored.model_id == model.id)):
                unusable.add(student)
            elif stored and stored.tags_version < tenant.tags_version:
                outdated.add(student)
        self.last_before = {student: self.states[student].last for student in with_events}

        self.intake = Intake({}, {})
        self._moving = with_events | unusable | outdated
        if moving := sorted(self._moving):
            self.intake = sift(
                transaction,
                tenant.name,
                erasures,
                events,
                moving,
                self.last_before,
                counts or Applied(),
            )
            if self._tag_questions():
                outdated.update(self.stored)
            self._fold_all(moving, unusable, outdated)

    def look_up(self, question_ids: Iterable[str]) -> dict[str, Entry]:
        """Adds the questions to `entries`."""
        if missing := set(question_ids) - self.entries.keys():
            found = catalog.read_entries(self._transaction, self.scope.tenant.name, missing)
            self.entries |= dict.fromkeys(missing, _UNKNOWN) | found
            if self._tags_on_the_way:
                for question in missing:
                    entry = self.entries[question]
                    if not entry.skills and not entry.tags_version:
                        skills = self._tags_on_the_way(self.scope.tenant.name, question)
                        self.entries[question] = entry._replace(skills=skills)
        return self.entries

    def whole_steps(self, students: Sequence[str]) -> dict[str, list[Step]]:
        """All that counts for each student: the log, and the new events."""
        intake, tenant = self.intake, self.scope.tenant.name
        logs = log.read(self._transaction, tenant, students)
        unsifted = [student for student in students if student not in self._moving]
        intake.corrections |= log.read_corrections(self._transaction, tenant, unsifted)
        self.look_up(row.question_id for rows in logs.values() for row in rows)
        whole = {}
        for student in students:
            rows = logs.get(student, [])
            if cutoff := intake.erasures.get(student):
                rows = [row for row in rows if not blocks(cutoff, row.occurred_at)]
            responses = [*rows, *intake.responses.get(student, ())]
            whole[student] = steps_of(responses, intake.corrections.get(student), self.entries)
        return whole

    def _tag_questions(self) -> bool:
        """Returns whether the events give skills to a question that was answered without."""
        self.look_up(self.intake.tags)
        retagged = False
        for question, skills in self.intake.tags.items():
            entry = self.entries[question]
            if entry is _UNKNOWN:
                self.entries[question] = Entry(skills)
            elif skills and not entry.skills:
                self.entries[question] = Entry(skills, self.scope.tenant.tags_version + 1)
                retagged = True
            else:
                continue
            self.new_tags[question] = skills
        return retagged

    def _fold_all(self, moving: list[str], unusable: set[str], outdated: set[str]) -> None:
        intake = self.intake
        unusable.update(intake.erasures)
        for student, corrected in intake.corrected.items():
            if corrected - {event.event_id for event in intake.responses.get(student, ())}:
                unusable.add(student)
        new_steps = {}
        for student in moving:
            if student in intake.responses:
                steps = new_steps[student] = steps_of(
                    intake.responses[student], intake.corrections.get(student), self.entries
                )
                if steps and steps[0].order < self.states[student].last:
                    unusable.add(student)
            elif student in outdated:
                new_steps[student] = []

        doubtful = sorted(unusable | outdated)
        for first in range(0, len(doubtful), REFOLDS_AT_ONCE):
            whole = self.whole_steps(doubtful[first : first + REFOLDS_AT_ONCE])
            for student, steps in list(whole.items()):
                if student in unusable or self._was_retagged(student, steps):
                    self.states[student] = State()
                    self.refolded.add(student)
                    new_steps.pop(student, None)
                else:
                    del whole[student]
            self._fold(whole)
        self._fold(new_steps)

    def _was_retagged(self, student: str, steps: list[Step]) -> bool:
        version = self.stored[student].tags_version
        return any(self.entries[step.answer.question_id].tags_version > version for step in steps)

    def _fold(self, steps_by_student: dict[str, list[Step]]) -> None:
        if not steps_by_student:
            return
        model = self.scope.model
        runs = [[step.answer for step in steps] for steps in steps_by_student.values()]
        moving = [self.states[student] for student in steps_by_student]
        encoded = take_steps(model.vocabulary, moving, runs)
        probabilities = iter(model.run_steps(moving, encoded).tolist())
        self.touched.update(zip(steps_by_student, encoded.practised, strict=True))
        for state, (student, steps) in zip(moving, steps_by_student.items(), strict=True):
            self.predicted[student] = {step.order[2]: next(probabilities) for step in steps}
            if steps:
                state.last = steps[-1].order


_UNKNOWN = Entry()
