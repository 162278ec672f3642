"""xAPI statements, as Moodle, H5P and Open edX send them."""

from collections.abc import Iterable

from learntrace.client.recording import Recording
from learntrace.xapi import ledger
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
        settled = self._stores.bounded(
            lambda: ledger.settle(self._stores.tracer, self.tenant, batch.answers, batch.voids)
        )
        self.record_events(settled.events, wait=wait)
        return batch.receipts(settled.conflicts)
