"""The repairs of a school year. Each is an event, so a replay after a restore repeats it."""

from collections import Counter
from collections.abc import Collection
from functools import partial
from typing import Any

from pydantic import StrictBool, TypeAdapter

from learntrace.client.base import ClientBase, checked_id, checked_question_ids
from learntrace.engine import repairs
from learntrace.engine.steps import marked
from learntrace.model.vocabulary import OVERALL
from learntrace.process import clock
from learntrace.store import catalog, log, merges, scans, skills
from learntrace.store.catalog import Entry, Key
from learntrace.tutoring.prerequisites import require_no_cycle
from learntrace.types.changes import Repair
from learntrace.types.errors import InvalidInputError
from learntrace.types.events import KeyEvent, MergeEvent, RenameEvent, RepairEvent, fresh
from learntrace.types.fields import IdLike, adapter, checked

_FLAG: TypeAdapter[bool] = adapter(StrictBool)


class Repairing(ClientBase):
    def regrade_question(
        self,
        question_id: IdLike,
        *,
        key: IdLike | None = None,
        void: bool = False,
        undo: bool = False,
        dry_run: bool = False,
    ) -> Repair:
        """Marks everyone's answers, past and future, by whether their `choice` is `key`.

        With `void`, none of them counts, and the question is not asked. `undo` ends either.
        """
        (question,) = checked_question_ids([question_id], "question_id")
        void, undo = checked(_FLAG, void, "void"), checked(_FLAG, undo, "undo")
        if [key is not None, void, undo].count(True) != 1:
            raise InvalidInputError("key, void, undo: give exactly one of the three")
        option = None if key is None else checked_id(key, "key")
        with self._stores.scan(self.tenant) as transaction:
            entries = catalog.read_entries(transaction, self.tenant, None)
            question = entries.get(question, Entry()).same_as or question
            entry = entries.get(question)
            ids = [id_ for id_, one in entries.items() if question in (id_, one.same_as)]
            rows = list(scans.to_questions(transaction, self.tenant, ids))
            students = sorted({row.student_id for row in rows})
            corrections = log.read_corrections(transaction, self.tenant, students)
            now = max(clock.now(), transaction.now())
        if entry is None:
            raise InvalidInputError("question_id: the catalog has no such question")
        _require_as_chosen(option, {row.choice for row in rows if row.choice})
        old, new = entry.key, None if undo else Key(option, void, now)
        if (old and old[:2]) == (new and new[:2]):
            return Repair()
        changed: Counter[str] = Counter()
        for row in rows:
            own = corrections.get(row.student_id, {}).get(row.event_id)
            if marked(row, own, old) != marked(row, own, new):
                changed[row.student_id] += 1
        if not dry_run:
            values: dict[str, Any] = fresh(self.tenant) | {"recorded_at": now}
            self._repair(KeyEvent(question_id=question, key=option, void=void, **values), students)
        unmarked = sum(row.choice is None for row in rows) if option else 0
        return Repair(len(changed), changed.total(), 1, unmarked)

    def merge_students(self, student_id: IdLike, *, into: IdLike, dry_run: bool = False) -> Repair:
        """Makes two ids one student, for good. The old id goes on working, in every call."""
        old, new = checked_id(student_id), checked_id(into, "into")
        present = self._query(partial(merges.present, students={old, new}))
        if present.get(old, old) == present.get(new, new):
            return Repair()
        if old in present:
            raise InvalidInputError("student_id: was merged into another student. Merge that one.")
        answers = len(self._read([old], lambda now: now.answers(old)))
        if not dry_run:
            self._repair(MergeEvent(merged=old, into=new, **fresh(self.tenant)), ())
        return Repair(1, answers)

    def rename_skill(self, skill: IdLike, to: IdLike, *, dry_run: bool = False) -> Repair:
        """Changes no number, and the old name still works. If `to` exists, the two become one."""
        event = RenameEvent(
            skill=checked_id(skill, "skill"), to=checked_id(to, "to"), **fresh(self.tenant)
        )
        if OVERALL in (event.skill, event.to):
            raise InvalidInputError(
                f"skill, to: {OVERALL!r} stands for untagged questions. Tag them."
            )
        with self._stores.scan(self.tenant) as transaction:
            scope = self._stores.tracer.scope(transaction, self.tenant)
            if event.to == event.skill or scope.row.new_names.get(event.skill) == event.to:
                return Repair()
            known = (
                catalog.skills_in_use(transaction, self.tenant),
                scope.model.vocabulary.skill_rows,
            )
            if event.skill in scope.row.new_names:
                raise InvalidInputError("skill: was renamed before. Give its present name.")
            if not any(event.skill in some for some in known):
                raise InvalidInputError("skill: nothing in the tenant has this name")
            registered = skills.read(transaction, self.tenant)
            require_no_cycle(
                skills.renamed(registered, event.skill, repairs.new_name(scope.row, event))
            )
            tagged = repairs.questions_on(
                transaction, self.tenant, scope.model.vocabulary, event.skill
            )
            answers = Counter(
                row.student_id for row in scans.to_questions(transaction, self.tenant, tagged)
            )
        if not dry_run:
            self._repair(event, answers)
        return Repair(len(answers), answers.total(), len(tagged))

    def _repair(self, event: RepairEvent, students: Collection[str]) -> None:
        """Reads are right once it is applied. Refolding brings tables and listeners up to date."""
        self._stores.record([event], wait=True)
        self._stores.tracer.refold(self.tenant, students)


def _require_as_chosen(key: str | None, chosen: set[str]) -> None:
    """A key in another letter case would mark every answer wrong."""
    by_letters = {option.casefold().strip(): option for option in sorted(chosen)}
    if key and key not in chosen and (meant := by_letters.get(key.casefold().strip())):
        raise InvalidInputError(f"key: nobody chose {key!r}. Did you mean {meant!r}?")
