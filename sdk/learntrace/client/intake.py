"""What an LMS sends in its own words: xAPI statements and Caliper events."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from learntrace.client.recording import Recording
from learntrace.engine import ledger
from learntrace.engine.dedupe import Applied
from learntrace.store import arrivals, describing
from learntrace.store.transaction import Transaction
from learntrace.types.errors import InvalidInputError
from learntrace.types.events import StudentEvent, VoidEvent
from learntrace.xapi.batch import Batch, Records, StatementReceipt
from learntrace.xapi.statements import StatementReader

type Events = list[StudentEvent | VoidEvent]


class Intake(Recording):
    def record_xapi(
        self,
        statements: Records,
        *,
        site: str | None = None,
        verbs: Iterable[str] = (),
        wait: bool = False,
    ) -> list[StatementReceipt]:
        """Records the graded answers and the voidings in one statement or many.

        They are durable when this returns. If any statement is invalid, it records none. A student
        is `homePage|name`, or just `name` where the home page is `site`. `verbs` mark answers
        besides `answered` and `evaluated`.
        """
        reader = StatementReader(site, (verbs,) if isinstance(verbs, str) else tuple(verbs))
        return self._take(lambda batch: batch.read_xapi(statements, reader), wait)

    def record_caliper(self, events: Records, *, wait: bool = False) -> list[StatementReceipt]:
        """Records the graded items in a Caliper envelope, or in events, as `record_xapi` does."""
        return self._take(lambda batch: batch.read_caliper(events), wait)

    def _take(self, read: Callable[[Batch], None], wait: bool) -> list[StatementReceipt]:
        batch, early, tracer = Batch(self.tenant), Applied(), self._stores.tracer
        try:
            read(batch)
        except InvalidInputError:
            self._count(batch.refusal)
            raise
        events: Events = [*batch.voids, *batch.answers]

        def prepared(transaction: Transaction) -> Events:
            describing.describe(transaction, self.tenant, batch.descriptions)
            if not self._stores.has_kafka:
                return events
            # A worker settles them again. Doing it here too shows conflicts and voidings at once.
            erasures = tracer.erasures(self.tenant)
            return [*batch.voids, *ledger.settle(transaction, erasures, events, early)]

        known: Events | None = events
        if batch.descriptions or (events and self._stores.has_kafka):
            known = self._stores.if_quick(partial(tracer.write, prepared))
        events = events if known is None else known
        found = self._stores.record(events, wait=wait)
        outcomes = {id(event): outcome for event, (_, outcome) in zip(events, found, strict=True)}
        receipts = batch.receipts(early.outcomes | outcomes)
        if known is not None:
            self._count(batch.arrivals(receipts))
        return receipts

    def _count(self, counts: Mapping[tuple[str, str], int]) -> None:
        if counts:
            add = partial(arrivals.add, tenant=self.tenant, counts=counts)
            self._stores.if_quick(partial(self._stores.tracer.write, add))
