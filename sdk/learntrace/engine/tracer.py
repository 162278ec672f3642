"""`apply`, which the client, the consumer and the commands share: dedupe, fold, write."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Self

from learntrace.engine.banks import Banks
from learntrace.engine.dedupe import Applied, News, dedupe, read_cutoffs
from learntrace.engine.fold import Folds, Heads, fold, head_starts
from learntrace.engine.model_cache import Models, starter
from learntrace.engine.repairs import prepare, repair
from learntrace.engine.scope import Scope
from learntrace.engine.write import write
from learntrace.store import log, schema, states, tenants
from learntrace.store.database import Database, DatabaseLike, open_database
from learntrace.store.erasures import Erasures
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import Mode, Transaction
from learntrace.types.errors import BundleError
from learntrace.types.events import (
    DeletionEvent,
    ErasureEvent,
    Event,
    RepairEvent,
    ResponseEvent,
    StudentEvent,
    VoidEvent,
)
from learntrace.types.settings import Settings

logger = logging.getLogger("learntrace")

# How long a frozen writer may keep its locks while it folds again, after losing to another.
FOLD_PAUSE_S = 60
# SQLite keeps no queue of writers. One that waits tries again ten times a second.
SQLITE_TURN_S = 0.15
_REMOVALS = ErasureEvent, DeletionEvent


class Tracer(AbstractContextManager["Tracer"]):
    """One database, with its models."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.models = Models(database)
        self._banks = Banks()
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
        finish: bool = True,
    ) -> Applied:
        """Logs and folds the events in one transaction, which `alongside` may add its rows to.

        Repeats, the order of arrival and the cuts between batches do not change the result.
        Long logs are refolded afterwards: here with `finish`, or else by whoever gets to them.
        """
        by_tenant: dict[str, list[StudentEvent | VoidEvent]] = defaultdict(list)
        mends: list[RepairEvent] = []
        for event in events:
            if type(event) is ResponseEvent or not isinstance(event, RepairEvent):
                by_tenant[event.tenant].append(event)
            else:
                mends.append(event)

        def work(transaction: Transaction) -> Applied:
            counts = Applied(stored=len(mends))
            students: dict[str, set[str]] = {name: set() for name in by_tenant}
            for one in mends:
                stale = repair(transaction, self.models, self.erasures(one.tenant), one)
                students.setdefault(one.tenant, set()).update(stale)
            if rows := tenants.find_all(transaction, sorted(students)):
                prepared = []
                for row in rows:
                    own, erasures = by_tenant.get(row.tenant, []), self.erasures(row.tenant)
                    prepared.append(prepare(transaction, row, erasures, own, counts, live=live))
                    students[row.tenant].update(event.student_id for event in prepared[-1])
                batch = dedupe(
                    self.scopes(transaction, rows, students, writing=True), prepared, counts
                )
                counts.deferred = _commit(batch, fold(batch, defer=True), live=live)
            if alongside:
                alongside(transaction)
            return counts

        applied = self.write(work)
        if applied.conflicts and live:
            logger.warning(
                "%d responses reuse an event_id with other content, and were ignored "
                "(first: %r). Use `regrade` to change a score.",
                len(applied.conflicts),
                applied.conflicts[0].event_id,
            )
        if self.database.is_sqlite and any(type(event) in _REMOVALS for event in events):
            self.database.wipe_deleted_rows()
        if finish:
            self.refold_long(applied.deferred)
        return applied

    def refold(self, tenant: str, students: Collection[str], *, rebuild: bool = False) -> None:
        """`apply` with no events. With `rebuild`, even states that seem current start again."""
        sum(self.refolding(tenant, students, rebuild=rebuild))

    def refolding(
        self, tenant: str, students: Collection[str], *, rebuild: bool = False
    ) -> Iterator[int]:
        """`refold`, a transaction at a time. It yields how many students each one took."""
        for some in self._in_groups(tenant, students):
            self.refold_long(self._refold(tenant, some, some if rebuild else (), {}))
            yield len(some)

    def refold_long(self, deferred: Iterable[tuple[str, str]]) -> None:
        """Folds without a lock, then takes in what has come since. If the past has changed again
        by then, the state stays deferred, and whoever changed it comes here next."""
        for tenant, own in groupby(sorted(set(deferred)), itemgetter(0)):
            for some in self._in_groups(tenant, [student for _, student in own]):
                if heads := self._despite_broken_models(partial(self._head_starts, tenant, some)):
                    self._refold(tenant, list(heads), (), heads)

    def scope(
        self,
        transaction: Transaction,
        name: str,
        students: Collection[str] = (),
        *,
        writing: bool = False,
    ) -> Scope:
        row = tenants.find(transaction, name) or Tenant(name)
        return self.scopes(transaction, [row], {name: students}, writing=writing)[0]

    def scopes(
        self,
        transaction: Transaction,
        rows: Sequence[Tenant],
        students: Mapping[str, Collection[str]],
        *,
        writing: bool,
    ) -> list[Scope]:
        """For each tenant, with the states of its students."""
        if transaction.contended:
            transaction.expect_no_pause(FOLD_PAUSE_S)
        models = [self.models.of(transaction, row, or_starter=writing) for row in rows]
        stored = transaction.together(
            states.read, [(row.tenant, sorted(students[row.tenant])) for row in rows]
        )
        return [
            Scope(transaction, row, model, self.erasures(row.tenant), own, self._banks)
            for row, model, own in zip(rows, models, stored, strict=True)
        ]

    def write[T](self, work: Callable[[Transaction], T]) -> T:
        self.require_schema()
        return self._despite_broken_models(lambda: self.database.write(work))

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

    def _in_groups(self, tenant: str, students: Collection[str]) -> Iterator[list[str]]:
        with self.transaction(Mode.READ) as transaction:
            groups = log.in_groups(transaction, tenant, students)
        for number, group in enumerate(groups):
            if number and self.database.is_sqlite:
                time.sleep(SQLITE_TURN_S)
            yield group

    def _refold(
        self, tenant: str, students: list[str], rebuild: Collection[str], heads: Heads
    ) -> list[tuple[str, str]]:
        def work(transaction: Transaction) -> list[tuple[str, str]]:
            batch = [self._no_news(transaction, tenant, students)]
            return _commit(batch, fold(batch, rebuild, defer=True, heads=heads), live=False)

        return self.write(work)

    def _head_starts(self, tenant: str, students: list[str]) -> Heads:
        with self.transaction(Mode.SNAPSHOT) as transaction:
            return head_starts(self._no_news(transaction, tenant, students))

    def _no_news(self, transaction: Transaction, tenant: str, students: Sequence[str]) -> News:
        scope = self.scope(transaction, tenant, students, writing=True)
        return News(scope, cutoffs=read_cutoffs(transaction, scope, scope.maybe_erased(students)))

    def _despite_broken_models[T](self, work: Callable[[], T]) -> T:
        while True:
            try:
                return work()
            except BundleError as error:
                if not error.model_id or error.model_id == starter().id:
                    raise
                self.models.set_aside(error.model_id, error)


def _commit(batch: Sequence[News], folds: Sequence[Folds], *, live: bool) -> list[tuple[str, str]]:
    """Writes, and returns the tenants and students whose refolds were deferred."""
    write(batch, folds, live=live)
    return [
        (news.scope.tenant, student)
        for news, own in zip(batch, folds, strict=True)
        for student, one in own.items()
        if one.deferred
    ]
