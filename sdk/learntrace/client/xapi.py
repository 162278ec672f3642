"""xAPI statements, as Moodle, H5P and Open edX send them."""

from collections.abc import Iterable

from learntrace.client.recording import Recording
from learntrace.engine import ledger
from learntrace.engine.dedupe import Applied
from learntrace.store.transaction import Transaction
from learntrace.types.events import StudentEvent, VoidEvent
from learntrace.xapi.batch import Batch, StatementReceipt, Statements
from learntrace.xapi.statements import StatementReader


class Xapi(Recording):
    def record_xapi(
        self,
        statements: Statements,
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
        batch = Batch(statements, reader, self.tenant)
        events: list[StudentEvent | VoidEvent] = [*batch.voids, *batch.answers]
        early, tracer = Applied(), self._stores.tracer

        def settled(transaction: Transaction) -> list[StudentEvent | VoidEvent]:
            found = ledger.settle(transaction, tracer.erasures(self.tenant), events, early)
            return [*batch.voids, *found]

        # A worker settles them again. Doing it here too shows conflicts and voidings at once.
        if self._stores.has_kafka and events:
            known = self._stores.if_quick(lambda: tracer.write(settled))
            events = events if known is None else known
        found = self._stores.record(events, wait=wait)
        outcomes = {id(event): outcome for event, (_, outcome) in zip(events, found, strict=True)}
        return batch.receipts(early.outcomes | outcomes)
