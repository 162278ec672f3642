"""A client's way to Kafka and the database: durable writes, and reads that reflect them."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched
from typing import TYPE_CHECKING, Literal, NamedTuple

from learntrace.engine.snapshot import Snapshot
from learntrace.engine.tracer import Tracer
from learntrace.process.deadline import Deadlines
from learntrace.store import log
from learntrace.store.transaction import Mode
from learntrace.types.errors import LearntraceError, OutcomeUnknownError, UnavailableError
from learntrace.types.events import ErasureEvent, Event, ResponseEvent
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
        self._kafka = _open_kafka(tracer, settings) if settings.kafka else None

    def record(self, events: Sequence[Event], *, wait: bool) -> list[Route]:
        """Makes the events durable, and says where each one is."""
        self._require_open()
        routes: list[Route] = []
        try:
            for some in batched(events, EVENTS_AT_ONCE, strict=False):
                routes += [self._record(some, wait)] * len(some)
        except UnavailableError as error:
            event_ids = tuple(e.event_id for e in events if not isinstance(e, ErasureEvent))
            remedy = f"event_id={event_ids[0]!r}" if len(event_ids) == 1 else "the same event ids"
            raise OutcomeUnknownError(
                f"{error} The write may or may not have been stored; it is safe to repeat"
                + (f" with {remedy}." if event_ids else "."),
                event_ids,
            ) from error
        return routes

    def read[T](self, tenant: str, students: Sequence[str], use: Callable[[Snapshot], T]) -> T:
        """Calls `use` on the students, who take in all that this client recorded. It only reads."""
        return self.bounded(lambda: self._read(tenant, students, use))

    def pending_students(self) -> set[Student]:
        return self._kafka.pending.students() if self._kafka else set()

    def bounded[T](self, work: Callable[[], T]) -> T:
        """Gives up on a database server that does not answer."""
        self._require_open()
        database = self.tracer.database
        if database.is_sqlite:
            return work()
        try:
            return self._deadlines.run(work, database.timeout_s)
        except TimeoutError as error:
            raise UnavailableError(
                f"The database {database} did not answer within {database.timeout_s:g} s. "
                "Check that it is up and not overloaded."
            ) from error

    def close(self) -> None:
        self._closed = True
        if self._kafka:
            self._kafka.publisher.close()
        self.tracer.close()

    def _require_open(self) -> None:
        if self._closed:
            raise LearntraceError("The client is closed. Call `learntrace.connect` again.")

    def _record(self, events: Sequence[Event], wait: bool) -> Route:
        if self._kafka and (sent := self._kafka.publisher.publish(events)):
            self._kafka.pending.add(sent)
            if wait:
                self.bounded(lambda: self._make_visible(events))
            return "kafka"
        self.bounded(lambda: self._apply(events))
        return "sql"

    def _apply(self, events: Sequence[Event]) -> None:
        if not self._kafka:
            self.tracer.apply(events)
            return
        # These students' earlier events go along, so that theirs stay in order.
        earlier = self._kafka.pending.held({(event.tenant, event.student_id) for event in events})
        self.tracer.apply([*earlier, *events])
        self._kafka.pending.forget(earlier)

    def _make_visible(self, events: Sequence[Event]) -> None:
        responses = [event for event in events if isinstance(event, ResponseEvent)]
        deadline = time.monotonic() + CONSUMER_WAIT_S
        while len(responses) == len(events) and time.monotonic() < deadline:
            time.sleep(0.004)
            with self.tracer.transaction(Mode.READ) as transaction:
                logged = log.find(transaction, events[0].tenant, responses)
            if all((event.student_id, event.event_id) in logged for event in responses):
                return
        self._apply(events)

    def _read[T](self, tenant: str, students: Sequence[str], use: Callable[[Snapshot], T]) -> T:
        kafka, events = self._kafka, []
        if kafka:
            events = kafka.pending.whole([(tenant, one) for one in students], kafka.catch_up)
        with self.tracer.transaction(Mode.SNAPSHOT) as transaction:
            scope = self.tracer.scope(transaction, tenant, students)
            scope.pending_tags = partial(kafka.pending.tags, tenant) if kafka else None
            snapshot = Snapshot(scope, students, events)
            result = use(snapshot)
        if kafka and events:
            kafka.pending.forget([one for one in events if one.student_id not in snapshot.news])
        return result


def _open_kafka(tracer: Tracer, settings: Settings) -> _Kafka:
    """An embedded client never loads kafka-python."""
    from learntrace.kafka.catch_up import catch_up
    from learntrace.kafka.pending import Pending
    from learntrace.kafka.publisher import Publisher

    publisher, pending = Publisher(settings), Pending(settings.max_unapplied)
    return _Kafka(publisher, pending, partial(catch_up, tracer, settings, publisher, pending))
