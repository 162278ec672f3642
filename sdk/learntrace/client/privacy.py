"""A student's right to see what is held, and to have it removed."""

from itertools import batched
from typing import Any

from learntrace.client.base import ClientBase, checked_id
from learntrace.engine.snapshot import Snapshot
from learntrace.process import clock
from learntrace.store import log, students, tenants
from learntrace.store.erasures import blocks
from learntrace.store.log import Logged
from learntrace.store.transaction import Mode
from learntrace.types.events import MAX_NAMED_IDS, ErasureEvent, ResponseEvent
from learntrace.types.fields import IdLike


class Privacy(ClientBase):
    def export_student(self, student_id: IdLike, *, all_tenants: bool = False) -> dict[str, Any]:
        """Every row that is held about the student, by table, ready for `json.dumps`."""
        student = checked_id(student_id)
        held: dict[str, list[dict[str, Any]]] = {}

        def add(snapshot: Snapshot) -> None:
            for table, rows in snapshot.export(student).items():
                held.setdefault(table, []).extend(rows)

        for tenant in self._stores.bounded(lambda: self._tenants(student, all_tenants)):
            self._stores.read(tenant, [student], add)
        return {"student_id": student, **held}

    def erase_student(self, student_id: IdLike, *, all_tenants: bool = False) -> None:
        """Removes the student from the database, and keeps their earlier events from returning."""
        student = checked_id(student_id)

        def erasures() -> list[ErasureEvent]:
            names = self._tenants(student, all_tenants)
            return [event for name in names for event in self._erasures(name, [student])]

        # Through Kafka too, so that a restored database erases the student again.
        self._stores.record(self._stores.bounded(erasures), wait=True)

    def _erasures(self, tenant: str, students: list[str]) -> list[ErasureEvent]:
        """A cutoff in the future would drop new answers, so those stamped ahead go by name."""
        with self._stores.tracer.transaction(Mode.READ) as transaction:
            logs = log.read(transaction, tenant, students)
            cutoff = min(clock.now(), transaction.now() + clock.MOST_HELD)
        found = []
        for student in students:
            unapplied = self._stores.unapplied(tenant, student)
            answers: list[Logged | ResponseEvent] = [
                *logs[student],
                *(e for e in unapplied if isinstance(e, ResponseEvent)),
            ]
            ahead = {one.event_id for one in answers if not blocks(cutoff, one.occurred_at)}
            found += [
                ErasureEvent(tenant=tenant, student_id=student, recorded_at=cutoff, event_ids=some)
                for some in [*batched(sorted(ahead), MAX_NAMED_IDS, strict=False)] or [()]
            ]
        return found

    def _tenants(self, student: str, all_tenants: bool) -> list[str]:
        if not all_tenants:
            return [self.tenant]
        with self._stores.tracer.transaction(Mode.SCAN) as transaction:
            stored = {row.tenant for row in tenants.read_all(transaction)}
            stored |= students.tenants_naming(transaction, student)
        return sorted(
            {self.tenant} | stored | {name for name, _ in self._stores.pending_students()}
        )
