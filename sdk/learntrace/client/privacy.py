"""A student's right to see what is held, and to have it removed."""

from datetime import datetime
from functools import partial
from itertools import batched
from typing import Any

from learntrace.client.base import ClientBase, checked_id, checked_time
from learntrace.engine.snapshot import Snapshot
from learntrace.process import clock
from learntrace.store import deletion, log, merges, scans, students, tenants
from learntrace.store.erasures import blocks
from learntrace.store.log import Logged
from learntrace.store.transaction import Mode
from learntrace.types.changes import Repair
from learntrace.types.errors import InvalidInputError
from learntrace.types.events import MAX_NAMED_IDS, DeletionEvent, ErasureEvent, ResponseEvent, fresh
from learntrace.types.fields import IdLike

ERASURES_AT_ONCE = 100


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
            return [event for name in names for event in self._erasures(name, student)]

        # Through Kafka too, so that a restored database erases the student again.
        self._stores.record(self._stores.bounded(erasures), wait=True)

    def erase_inactive(self, since: datetime, *, dry_run: bool = False) -> Repair:
        """Erases the students who have not answered from that time on."""
        if (since := checked_time(since, "since")) > clock.now():
            raise InvalidInputError("since: is in the future, which would erase everyone")
        with self._stores.scan(self.tenant) as transaction:
            answers = scans.inactive(transaction, self.tenant, since)
            groups = merges.groups(transaction, self.tenant, answers).values()
        for one in groups:
            if one.merged_at >= since:  # signing up is activity too
                answers.pop(one.merged_into, None)
        ids = [*answers, *(one.student_id for one in groups if one.merged_into in answers)]
        # With this cutoff, a student whose new answer is still in Kafka keeps it.
        erasure = partial(ErasureEvent, tenant=self.tenant, recorded_at=since)
        for some in batched(() if dry_run else ids, ERASURES_AT_ONCE, strict=False):
            self._stores.record([erasure(student_id=student) for student in some], wait=True)
        return Repair(len(answers), sum(answers.values()))

    def delete_tenant(self, *, dry_run: bool = False) -> Repair:
        """Deletes this client's tenant: its students, catalog and models."""
        with self._stores.scan(self.tenant) as transaction:
            held = deletion.measure(transaction, self.tenant)
        if not dry_run:
            event = DeletionEvent(**fresh(self.tenant))
            self._stores.tracer.apply([event])  # it may take longer than a page would wait
            self._stores.record([event], wait=False)
        return held

    def _erasures(self, tenant: str, student: str) -> list[ErasureEvent]:
        """A cutoff in the future would drop new answers, so those stamped ahead go by name."""
        with self._stores.tracer.transaction(Mode.READ) as transaction:
            groups = merges.groups(transaction, tenant, [student])
            ids = sorted({student, *groups, *(one.merged_into for one in groups.values())})
            logs = log.read(transaction, tenant, ids)
            cutoff = min(clock.now(), transaction.now() + clock.MOST_HELD)
        found = []
        for student in ids:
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
