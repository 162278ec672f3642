"""A client's way to Kafka and the database: durable writes, and reads that reflect them."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import batched, repeat
from typing import TYPE_CHECKING, Literal, NamedTuple

from learntrace.engine.dedupe import outcome_beside
from learntrace.engine.snapshot import Snapshot
from learntrace.engine.tracer import Tracer
from learntrace.process.deadline import Deadlines
from learntrace.store import journal, log, merges
from learntrace.store.transaction import Mode, Transaction
from learntrace.types.errors import LearntraceError, OutcomeUnknownError, UnavailableError
from learntrace.types.events import (
    EditEvent,
    ErasureEvent,
    Event,
    RepairEvent,
    ResponseEvent,
    StudentEvent,
    fresh,
)
from learntrace.types.results import Outcome
from learntrace.types.settings import Settings

if TYPE_CHECKING:
    from learntrace.kafka.pending import Pending, Student
    from learntrace.kafka.publisher import Publisher, Sent

type Route = Literal["kafka", "sql"]

EVENTS_AT_ONCE = 2000
CONSUMER_WAIT_S = 0.1


class _Kafka(NamedTuple):
    publisher: Publisher
    pending: Pending
    catch_up: Callable[[set[Student]], list[Sent]]


class Stores:
    """Shared by the clients of all tenants that came from one `connect`."""

    def __init__(self, tracer: Tracer, settings: Settings) -> None:
        self.tracer = tracer
        self._deadlines = Deadlines()
        self._closed = False
        self._quick_s = 0.8 * settings.kafka_timeout_s
        self.has_kafka = bool(settings.kafka)
        self._kafka = _open_kafka(tracer, settings) if settings.kafka else None

    def record(self, events: Sequence[Event], *, wait: bool) -> list[tuple[Route, Outcome]]:
        """Makes the events durable, and says where each one is and what became of it."""
        self._require_open()
        found: list[tuple[Route, Outcome]] = []
        try:
            for some in batched(events, EVENTS_AT_ONCE, strict=False):
                route, outcomes = self._record(some, wait)
                found += zip(repeat(route), outcomes)
        except UnavailableError as error:
            # No erasure or repair takes an id from its caller.
            named = (e for e in events if not isinstance(e, ErasureEvent | RepairEvent))
            event_ids = tuple(event.event_id for event in named)
            remedy = f"event_id={event_ids[0]!r}" if len(event_ids) == 1 else "the same event ids"
            raise OutcomeUnknownError(
                f"{error} The write may or may not have been stored; it is safe to repeat"
                + (f" with {remedy}." if event_ids else "."),
                event_ids,
            ) from error
        return found

    def note_edit(self, tenant: str, kind: Literal["catalog_edit", "model_edit"]) -> None:
        """Leaves word in Kafka of what went straight to the database, for after a restore."""
        if self._kafka:
            event = EditEvent(type=kind, **fresh(tenant))
            self.bounded(lambda: self.tracer.write(partial(journal.add, event=event)))
            self._kafka.publisher.publish([event])

    def scan(self, tenant: str) -> AbstractContextManager[Transaction]:
        """For a call that must find in SQL all that this client has recorded for the tenant."""
        self._require_open()
        if self._kafka:
            own = [student for student in self.pending_students() if student[0] == tenant]
            if held := self._kafka.pending.held(own):
                self.tracer.apply(held, finish=False)
                self._kafka.pending.forget(held)
        return self.tracer.transaction(Mode.SCAN)

    def read[T](self, tenant: str, students: Sequence[str], use: Callable[[Snapshot], T]) -> T:
        """Calls `use` on the students, who take in all that this client recorded. It only reads."""
        return self.bounded(lambda: self._read(tenant, students, use))

    def pending_students(self) -> set[Student]:
        return self._kafka.pending.students() if self._kafka else set()

    def unapplied(self, tenant: str, student: str) -> list[StudentEvent]:
        return self._kafka.pending.held([(tenant, student)]) if self._kafka else []

    def bounded[T](self, work: Callable[[], T], seconds: float | None = None) -> T:
        """Gives up on a database server that does not answer."""
        self._require_open()
        database = self.tracer.database
        if database.is_sqlite:
            return work()
        seconds = seconds or database.timeout_s
        try:
            return self._deadlines.run(work, seconds)
        except TimeoutError as error:
            raise UnavailableError(
                f"The database {database} did not answer within {seconds:g} s. "
                "Check that it is up and not overloaded."
            ) from error

    def if_quick[T](self, work: Callable[[], T]) -> T | None:
        """For what improves a write that must also succeed while the database is down."""
        try:
            return self.bounded(work, self._quick_s)
        except UnavailableError:
            return None

    def close(self) -> None:
        self._closed = True
        if self._kafka:
            self._kafka.publisher.close()
        self.tracer.close()

    def _require_open(self) -> None:
        if self._closed:
            raise LearntraceError("The client is closed. Call `learntrace.connect` again.")

    def _record(self, events: Sequence[Event], wait: bool) -> tuple[Route, list[Outcome]]:
        if self._kafka and (sent := self._kafka.publisher.publish(events)):
            self._kafka.pending.add(sent)
            if wait:
                return "kafka", self.bounded(lambda: self._make_visible(events))
            return "kafka", [Outcome.QUEUED] * len(events)
        return "sql", self.bounded(lambda: self._apply(events))

    def _apply(self, events: Sequence[Event]) -> list[Outcome]:
        if not self._kafka:
            return list(map(self.tracer.apply(events).outcome, events))
        # These students' earlier events go along, so that theirs stay in order.
        earlier = self._kafka.pending.held({(event.tenant, event.student_id) for event in events})
        applied = self.tracer.apply([*earlier, *events], finish=False)
        self._kafka.pending.forget(earlier)
        return list(map(applied.outcome, events))

    def _make_visible(self, events: Sequence[Event]) -> list[Outcome]:
        responses = [event for event in events if isinstance(event, ResponseEvent)]
        deadline = time.monotonic() + CONSUMER_WAIT_S
        while len(responses) == len(events) and time.monotonic() < deadline:
            time.sleep(0.004)
            with self.tracer.transaction(Mode.READ) as transaction:
                logged = log.find(transaction, events[0].tenant, responses)
            with suppress(KeyError):
                return [outcome_beside(logged[e.student_id, e.event_id], e) for e in responses]
        return self._apply(events)

    def _read[T](
        self,
        tenant: str,
        students: Sequence[str],
        use: Callable[[Snapshot], T],
        other_ids: Sequence[str] = (),
    ) -> T:
        kafka, events, ids = self._kafka, [], [*students, *other_ids]
        if kafka:
            events = kafka.pending.whole([(tenant, one) for one in ids], kafka.catch_up)
        with self.tracer.transaction(Mode.SNAPSHOT) as transaction:
            scope = self.tracer.scope(transaction, tenant, ids)
            groups = merges.groups(transaction, tenant, students) if scope.row.merged_at else {}
            # Merged students' states and unapplied events are under ids that were not named.
            unread = {*groups, *(one.merged_into for one in groups.values())}.difference(ids)
            if not unread:
                scope.pending_tags = partial(kafka.pending.tags, tenant) if kafka else None
                snapshot = Snapshot(scope, students, events, groups)
                result = use(snapshot)
        if unread:
            return self._read(tenant, students, use, [*other_ids, *unread])
        if kafka and events:
            news, present = snapshot.news, snapshot.present
            kafka.pending.forget([one for one in events if present(one.student_id) not in news])
        return result


def _open_kafka(tracer: Tracer, settings: Settings) -> _Kafka:
    """An embedded client never loads kafka-python."""
    from learntrace.kafka.catch_up import catch_up
    from learntrace.kafka.pending import Pending
    from learntrace.kafka.publisher import Publisher

    publisher, pending = Publisher(settings), Pending(settings.max_unapplied)
    return _Kafka(publisher, pending, partial(catch_up, tracer, settings, publisher, pending))
