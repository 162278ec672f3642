"""`apply`, which the client, the consumer and the commands share: dedupe, fold, write."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Self

from learntrace.engine.dedupe import Applied, dedupe
from learntrace.engine.fold import fold
from learntrace.engine.model_cache import Models
from learntrace.engine.scope import Scope
from learntrace.engine.write import write
from learntrace.store import schema, tenants
from learntrace.store.database import Database, DatabaseLike, open_database
from learntrace.store.erasures import Erasures
from learntrace.store.transaction import Mode, Transaction
from learntrace.types.events import ErasureEvent, Event
from learntrace.types.settings import Settings

logger = logging.getLogger("learntrace")

# How long a frozen writer may keep its locks while it folds again, after losing to another.
FOLD_PAUSE_S = 60


class Tracer(AbstractContextManager["Tracer"]):
    """One database, with its models."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.models = Models(database)
        self._schema: schema.Schema | None = None

    @classmethod
    def open(cls, database: DatabaseLike | None = None, settings: Settings | None = None) -> Self:
        """Raises unless the database is reachable and its schema fits."""
        tracer = cls(open_database(database, settings or Settings.load()))
        tracer.require_schema()
        return tracer

    def apply(
        self,
        events: Sequence[Event],
        *,
        live: bool = True,
        alongside: Callable[[Transaction], None] | None = None,
    ) -> Applied:
        """Logs and folds the events in one transaction, which `alongside` may add its rows to.

        Repeats, the order of arrival and the cuts between batches do not change the result.
        """
        by_tenant: dict[str, list[Event]] = defaultdict(list)
        for event in events:
            by_tenant[event.tenant].append(event)

        def work(transaction: Transaction) -> Applied:
            counts = Applied()
            for tenant, own in sorted(by_tenant.items()):
                students = sorted({event.student_id for event in own})
                scope = self.scope(transaction, tenant, students, writing=True)
                news = dedupe(scope, own, counts)
                write(scope, news, fold(scope, news), live=live)
            if alongside:
                alongside(transaction)
            return counts

        applied = self.write(work)
        if applied.conflicts and live:
            logger.warning(
                "%d responses reuse an event_id with another question or score, and were ignored "
                "(first: %r). Use `regrade` to change a score.",
                len(applied.conflicts),
                applied.conflicts[0].event_id,
            )
        if any(isinstance(event, ErasureEvent) for event in events):
            self.database.wipe_deleted_rows()
        return applied

    def scope(
        self,
        transaction: Transaction,
        name: str,
        students: Sequence[str] = (),
        *,
        writing: bool = False,
    ) -> Scope:
        if transaction.contended:
            transaction.expect_no_pause(FOLD_PAUSE_S)
        tenant = tenants.find(transaction, name)
        if tenant is None:
            tenant = tenants.lock(transaction, name) if writing else tenants.Tenant(name)
        model = self.models.of(transaction, tenant)
        return Scope(transaction, tenant, model, self.erasures(name), students)

    def write[T](self, work: Callable[[Transaction], T]) -> T:
        self.require_schema()
        return self.database.write(work)

    def transaction(self, mode: Mode) -> AbstractContextManager[Transaction]:
        self.require_schema()
        return self.database.transaction(mode)

    def erasures(self, tenant: str) -> Erasures:
        return Erasures(self.require_schema().erasure_key, tenant)

    def require_schema(self) -> schema.Schema:
        self._schema = self._schema or schema.require(self.database)
        return self._schema

    def close(self) -> None:
        self.database.close()

    def __exit__(self, *_: object) -> None:
        self.close()
