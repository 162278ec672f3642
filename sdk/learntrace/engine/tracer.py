"""The engine that the client, the consumer and the commands share: one database, and `apply`."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Self, TypeVar

from sqlalchemy import URL, Engine

from learntrace.engine.dedupe import Applied
from learntrace.engine.fold import Plan, Scope
from learntrace.engine.write import write
from learntrace.store import schema, tenants
from learntrace.store.database import Database
from learntrace.store.erasures import Erasures
from learntrace.store.registry import Registry
from learntrace.store.transaction import Mode, Transaction
from learntrace.types.events import ErasureEvent, Event
from learntrace.types.settings import Settings

logger = logging.getLogger("learntrace")

T = TypeVar("T")
DatabaseLike = str | os.PathLike[str] | URL | Engine

# How long a frozen writer may keep its locks: while it writes, and while it folds again after
# losing to another writer, which may take in a whole log.
WRITE_PAUSE_S = 10
FOLD_PAUSE_S = 60


def open_database(database: DatabaseLike | None, settings: Settings) -> Database:
    if isinstance(database, os.PathLike):
        database = URL.create("sqlite", database=os.fspath(database))
    return Database(database or settings.require_database_url(), settings.database_timeout_s)


class Tracer:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.models = Registry(database)
        self._schema: schema.Schema | None = None

    @classmethod
    def open(cls, database: DatabaseLike | None = None, settings: Settings | None = None) -> Self:
        """Raises unless the database is reachable and its schema fits."""
        tracer = cls(open_database(database, settings or Settings.load()))
        tracer.require_schema()
        return tracer

    def require_schema(self) -> schema.Schema:
        self._schema = self._schema or schema.require(self.database)
        return self._schema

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
            for tenant in sorted(by_tenant):
                self._advance(transaction, tenant, by_tenant[tenant], counts=counts, live=live)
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

    def refold(self, tenant: str, students: Collection[str], *, from_scratch: bool = False) -> None:
        """Brings stored states up to the active model and tags, or rebuilds them regardless."""
        self.write(
            lambda transaction: self._advance(transaction, tenant, (), students, from_scratch)
        )

    def write(self, work: Callable[[Transaction], T]) -> T:
        self.require_schema()
        return self.database.write(work)

    @contextmanager
    def transaction(self, mode: Mode) -> Iterator[Transaction]:
        self.require_schema()
        with self.database.transaction(mode) as transaction:
            yield transaction

    def scope(self, transaction: Transaction, name: str, *, create: bool = False) -> Scope:
        tenant = tenants.find(transaction, name)
        if tenant is None:
            tenant = tenants.lock(transaction, name) if create else tenants.Tenant(name)
        return Scope(tenant, self.models.model_of(transaction, tenant), self.erasures(name))

    def erasures(self, tenant: str) -> Erasures:
        return Erasures(self.require_schema().erasure_key, tenant)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _advance(
        self,
        transaction: Transaction,
        tenant: str,
        events: Sequence[Event],
        students: Collection[str] = (),
        from_scratch: bool = False,
        *,
        counts: Applied | None = None,
        live: bool = False,
    ) -> None:
        if transaction.contended:
            transaction.expect_no_pause(FOLD_PAUSE_S)
        scope = self.scope(transaction, tenant, create=True)
        plan = Plan(transaction, scope, events, students, counts=counts, from_scratch=from_scratch)
        if plan.touched:
            transaction.expect_no_pause(WRITE_PAUSE_S)
            write(transaction, plan, live=live)
