"""A student's right to see what is held, and to have it removed."""

from typing import Any

from learntrace.client.base import ClientBase, checked_id
from learntrace.engine.snapshot import Snapshot
from learntrace.process import clock
from learntrace.store import students, tenants
from learntrace.store.transaction import Mode
from learntrace.types.events import ErasureEvent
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
            with self._stores.tracer.transaction(Mode.READ) as transaction:
                # Another host's clock may be ahead of ours.
                cutoff = max([clock.now(), *students.latest_times(transaction, names, student)])
            return [
                ErasureEvent(tenant=name, student_id=student, recorded_at=cutoff) for name in names
            ]

        # Through Kafka too, so that a restored database erases the student again.
        self._stores.record(self._stores.bounded(erasures), wait=True)

    def _tenants(self, student: str, all_tenants: bool) -> list[str]:
        if not all_tenants:
            return [self.tenant]
        with self._stores.tracer.transaction(Mode.SCAN) as transaction:
            stored = {row.tenant for row in tenants.read_all(transaction)}
            stored |= students.tenants_naming(transaction, student)
        return sorted(
            {self.tenant} | stored | {name for name, _ in self._stores.pending_students()}
        )
