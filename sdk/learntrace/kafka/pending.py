"""The events that this client has sent and the database may not have yet."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import cast

from learntrace.kafka.publisher import Sent
from learntrace.process.forks import ForkAware
from learntrace.types.events import Event, ResponseEvent, StudentEvent
from learntrace.types.fields import united

type Partition = tuple[str, int]  # a topic's id, and a partition's number
type Student = tuple[str, str]  # a tenant, and a student's id

_WHOLE = object()


class Pending(ForkAware):
    """Holds at most `limit` events. Of those that it drops, it keeps where Kafka has them."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._lock = threading.Lock()
        self._size = 0
        self._students: OrderedDict[Student, list[Sent]] = OrderedDict()
        self._tags: dict[tuple[str, str], tuple[str, ...]] = {}
        self._dropped: dict[Partition, range] = {}
        # Whose dropped events are back (_WHOLE), or being fetched. A new drop ends either.
        self._fetched: dict[Student, object] = {}
        super().__init__()

    def add(self, sent: Sequence[Sent]) -> None:
        with self._lock:
            for one in sent:
                event = one.event
                if not event.student_id:
                    continue
                self._size += 1
                student = event.tenant, event.student_id
                if student in self._students:
                    self._students[student].append(one)
                else:
                    self._students[student] = [one]
                if isinstance(event, ResponseEvent) and event.skills:
                    question = event.tenant, event.question_id
                    self._tags[question] = united(self._tags.get(question, ()), event.skills)
            self._make_room()

    def held(self, students: Iterable[Student]) -> list[StudentEvent]:
        with self._lock:
            return self._held(students)

    def whole(
        self, students: Collection[Student], fetch: Callable[[set[Student]], list[Sent]]
    ) -> list[StudentEvent]:
        """With those that were dropped, which `fetch` brings back. They are then held again."""
        this_fetch = object()
        with self._lock:
            held = self._held(students)
            if not self._dropped:
                return held
            lacking = {one for one in students if self._fetched.get(one) is not _WHOLE}
            if len(self._fetched) > self._limit:
                self._fetched.clear()
            self._fetched |= dict.fromkeys(lacking, this_fetch)
        fetched = fetch(lacking) if lacking else []
        with self._lock:
            whole = {one for one in lacking if self._fetched.get(one) is this_fetch}
            self._fetched |= dict.fromkeys(whole, _WHOLE)
            for one in reversed(fetched):
                if (student := (one.event.tenant, one.event.student_id)) in whole:
                    self._students.setdefault(student, []).insert(0, one)
                    self._size += 1
            self._make_room()
        return _events(fetched) + held

    def tags(self, tenant: str, question_id: str) -> tuple[str, ...]:
        """The skills that this client has given the question, for any student."""
        return self._tags.get((tenant, question_id), ())

    def students(self) -> set[Student]:
        with self._lock:
            return set(self._students)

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

    def forget_dropped(self, partition: Partition, before: int) -> None:
        """Nothing under this offset needs fetching any more."""
        with self._lock:
            if known := self._dropped.pop(partition, None):
                if rest := range(max(known.start, before), known.stop):
                    self._dropped[partition] = rest
                elif not self._dropped:
                    self._fetched.clear()

    def before_fork(self) -> None:
        self._lock.acquire()

    def after_fork_in_parent(self) -> None:
        self._lock.release()

    def after_fork_in_child(self) -> None:
        self._lock = threading.Lock()

    def _held(self, students: Iterable[Student]) -> list[StudentEvent]:
        return _events(one for student in students for one in self._students.get(student, ()))

    def _make_room(self) -> None:
        while self._size > self._limit:
            student, entries = self._students.popitem(last=False)
            self._fetched.pop(student, None)
            self._size -= len(entries)
            for entry in entries:
                partition, at = (entry.topic_id, entry.partition), entry.offset
                known = self._dropped.get(partition) or range(at, at + 1)
                self._dropped[partition] = range(min(at, known.start), max(at + 1, known.stop))
        if len(self._tags) > self._limit:
            self._tags = dict(list(self._tags.items())[-self._limit // 2 :])


def _events(sent: Iterable[Sent]) -> list[StudentEvent]:
    return [cast(StudentEvent, one.event) for one in sent]
