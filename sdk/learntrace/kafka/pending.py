"""The events that this client has sent and the database may not have yet."""

import threading
from collections import OrderedDict
from collections.abc import Collection, Iterable, Sequence

from learntrace.kafka.publisher import Sent
from learntrace.process.forks import ForkAware
from learntrace.types.events import Event, ResponseEvent

Partition = tuple[str, int]  # a topic's id, and a partition's number
Student = tuple[str, str]  # a tenant, and a student's id


class Unapplied(ForkAware):
    """Holds at most `limit` events. Of those that it drops, it keeps where Kafka has them."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._lock = threading.Lock()
        self._size = 0
        self._students: OrderedDict[Student, list[Sent]] = OrderedDict()
        self._tags: dict[tuple[str, str], tuple[str, ...]] = {}
        self._dropped: dict[Partition, range] = {}
        super().__init__()

    def add(self, sent: Sequence[Sent]) -> None:
        with self._lock:
            for one in sent:
                event = one.event
                student = event.tenant, event.student_id
                if student in self._students:
                    self._students[student].append(one)
                else:
                    self._students[student] = [one]
                if isinstance(event, ResponseEvent) and event.skills:
                    self._tags.setdefault((event.tenant, event.question_id), event.skills)
            self._size += len(sent)
            while self._size > self._limit:
                self._drop(self._students.popitem(last=False)[1])
            if len(self._tags) > self._limit:
                self._tags = dict(list(self._tags.items())[-self._limit // 2 :])

    def of(self, tenant: str, students: Iterable[str]) -> list[Event]:
        with self._lock:
            return [
                one.event
                for student in students
                for one in self._students.get((tenant, student), ())
            ]

    def tags(self, tenant: str, question_id: str) -> tuple[str, ...]:
        """The skills that this client first gave the question, for any student."""
        return self._tags.get((tenant, question_id), ())

    def tenants(self) -> set[str]:
        with self._lock:
            return {tenant for tenant, _ in self._students}

    def dropped(self) -> dict[Partition, range]:
        with self._lock:
            return dict(self._dropped)

    def forget(self, applied: Collection[Event]) -> None:
        identities = set(map(id, applied))
        with self._lock:
            for student in {(event.tenant, event.student_id) for event in applied}:
                held = self._students.get(student, [])
                self._size -= len(held)
                held[:] = [entry for entry in held if id(entry.event) not in identities]
                self._size += len(held)
                if not held:
                    self._students.pop(student, None)

    def forget_dropped(self, partition: Partition, applied: range) -> None:
        with self._lock:
            known = self._dropped.get(partition)
            if known and known.start >= applied.start:
                if rest := range(max(known.start, applied.stop), known.stop):
                    self._dropped[partition] = rest
                else:
                    del self._dropped[partition]

    def before_fork(self) -> None:
        self._lock.acquire()

    def after_fork_in_parent(self) -> None:
        self._lock.release()

    def after_fork_in_child(self) -> None:
        self._lock = threading.Lock()

    def _drop(self, entries: list[Sent]) -> None:
        self._size -= len(entries)
        for entry in entries:
            partition, offset = (entry.topic_id, entry.partition), entry.offset
            known = self._dropped.get(partition) or range(offset, offset + 1)
            self._dropped[partition] = range(min(offset, known.start), max(offset + 1, known.stop))
