"""A client's way to the stores: durable writes, and reads that reflect them."""

import time
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Literal, TypeVar

from learntrace.engine.fold import Plan
from learntrace.engine.tracer import Tracer
from learntrace.process.deadline import Deadlines
from learntrace.store import log
from learntrace.store.transaction import Mode, Transaction
from learntrace.types.errors import LearntraceError, OutcomeUnknownError, UnavailableError
from learntrace.types.events import ErasureEvent, Event, ResponseEvent
from learntrace.types.settings import Settings

if TYPE_CHECKING:
    from learntrace.kafka.pending import Unapplied
    from learntrace.kafka.publisher import Publisher

T = TypeVar("T")
Route = Literal["kafka", "sql"]

EVENTS_AT_ONCE = 2000
CONSUMER_WAIT_S = 0.1
# A read that finds more unapplied events than this applies them, so that the next is quick.
MOST_FOLDED_PER_READ = 100


class Link:
    """Shared by the clients of all tenants that came from one `connect`."""

    def __init__(self, tracer: Tracer, settings: Settings) -> None:
        self.tracer = tracer
        self._settings = settings
        self._deadlines = Deadlines()
        self._closed = False
        self._kafka: tuple[Publisher, Unapplied] | None = None
        if settings.kafka:
            from learntrace.kafka import pending as unapplied
            from learntrace.kafka import publisher

            self._kafka = publisher.Publisher(settings), unapplied.Unapplied(settings.max_unapplied)

    def record(self, events: Sequence[Event], *, wait: bool) -> list[Route]:
        """Makes the events durable, and says where each one is."""
        self._require_open()
        routes: list[Route] = []
        try:
            for first in range(0, len(events), EVENTS_AT_ONCE):
                some = events[first : first + EVENTS_AT_ONCE]
                routes += [self._record(some, wait)] * len(some)
        except UnavailableError as error:
            event_ids = tuple(e.event_id for e in events if not isinstance(e, ErasureEvent))
            remedy = f"event_id={event_ids[0]!r}" if len(event_ids) == 1 else "the same event ids"
            raise OutcomeUnknownError(
                f"{error} The write may or may not have been stored; it is safe to repeat"
                + (f" with {remedy}." if event_ids else "."),
                event_ids,
            ) from None
        return routes

    def read(
        self, tenant: str, students: Collection[str], use: Callable[[Transaction, Plan], T]
    ) -> T:
        """Calls `use` with the students' states, which take in all that this client recorded."""
        return self.bounded(lambda: self._read(tenant, students, use))

    def settle(self, tenant: str, students: Collection[str]) -> None:
        """Puts all that this client has recorded for the students in the database."""
        if events := self._unapplied(tenant, students):
            self._apply(events)

    def unapplied_tenants(self) -> set[str]:
        return self._kafka[1].tenants() if self._kafka else set()

    def bounded(self, work: Callable[[], T]) -> T:
        """Gives up on a database server that does not answer."""
        self._require_open()
        database = self.tracer.database
        if database.is_sqlite:
            return work()
        try:
            return self._deadlines.run(work, database.timeout_s)
        except TimeoutError:
            raise UnavailableError(
                f"The database {database} did not answer within {database.timeout_s:g} s. "
                "Check that it is up and not overloaded."
            ) from None

    def close(self) -> None:
        self._closed = True
        if self._kafka:
            self._kafka[0].close()
        self.tracer.close()

    def _require_open(self) -> None:
        if self._closed:
            raise LearntraceError("The client is closed. Call `learntrace.connect` again.")

    def _record(self, events: Sequence[Event], wait: bool) -> Route:
        if self._kafka and (sent := self._kafka[0].publish(events)):
            self._kafka[1].add(sent)
            if wait:
                self.bounded(lambda: self._make_visible(events))
            return "kafka"
        self.bounded(lambda: self._apply_after_earlier(events))
        return "sql"

    def _apply_after_earlier(self, events: Sequence[Event]) -> None:
        """Takes along these students' earlier events, so that theirs stay in order."""
        earlier = []
        if self._kafka:
            for tenant, student in {(event.tenant, event.student_id) for event in events}:
                earlier += self._kafka[1].of(tenant, [student])
        self._apply([*earlier, *events])

    def _apply(self, events: Sequence[Event]) -> None:
        self.tracer.apply(events)
        if self._kafka:
            self._kafka[1].forget(events)

    def _make_visible(self, events: Sequence[Event]) -> None:
        responses = [event for event in events if isinstance(event, ResponseEvent)]
        deadline = time.monotonic() + CONSUMER_WAIT_S
        while len(responses) == len(events) and time.monotonic() < deadline:
            time.sleep(0.004)
            with self.tracer.transaction(Mode.READ) as transaction:
                logged = log.find(transaction, events[0].tenant, responses)
            if all((event.student_id, event.event_id) in logged for event in responses):
                return
        self._apply_after_earlier(events)

    def _unapplied(self, tenant: str, students: Collection[str]) -> list[Event]:
        if not self._kafka:
            return []
        publisher, unapplied = self._kafka
        events = unapplied.of(tenant, students)
        if unapplied.dropped():
            from learntrace.kafka.catch_up import catch_up

            partitions = set().union(*(publisher.partitions_of(tenant, one) for one in students))
            catch_up(self.tracer, self._settings, unapplied, partitions)
        return events

    def _read(
        self, tenant: str, students: Collection[str], use: Callable[[Transaction, Plan], T]
    ) -> T:
        events = self._unapplied(tenant, students)
        if len(events) > MOST_FOLDED_PER_READ:
            self._apply(events)
            events = []
        with self.tracer.transaction(Mode.SNAPSHOT) as transaction:
            scope = self.tracer.scope(transaction, tenant)
            tags = self._kafka[1].tags if self._kafka else None
            plan = Plan(transaction, scope, events, students, tags_on_the_way=tags)
            result = use(transaction, plan)
        if self._kafka and events:
            self._kafka[1].forget([e for e in events if not plan.intake.is_news(e.student_id)])
        if stale := [one for one in plan.touched if not plan.intake.is_news(one)]:
            self.tracer.refold(tenant, stale)
        return result
