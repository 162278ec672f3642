"""Connections and transactions, with the drivers' errors turned into ours."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy import URL, Engine, QueuePool
from sqlalchemy.exc import SQLAlchemyError

from learntrace.errors import UnavailableError
from learntrace.forks import ForkAware
from learntrace.store import engines, sqlite
from learntrace.store.transaction import ConflictError, Mode, Transaction

T = TypeVar("T")

MAX_ATTEMPTS = 12
# A duplicate key, a deadlock and a failure to serialise, as PostgreSQL and MySQL name them.
_CONFLICT_CODES = {"23505", "40P01", "40001", 1062, 1213}


class Database(ForkAware):
    def __init__(self, database: str | URL | Engine, timeout_s: float) -> None:
        self.timeout_s = timeout_s
        self._owns_engine = not isinstance(database, Engine)
        if isinstance(database, Engine):
            engines.require_supported(database.url)
            # The host's engine may be set to commit every statement by itself.
            level = "SERIALIZABLE" if database.name == "sqlite" else "READ COMMITTED"
            self.engine: Engine = database.execution_options(isolation_level=level)
        else:
            self.engine = engines.open_engine(database, timeout_s)
        self.is_sqlite = self.engine.name == "sqlite"
        self._is_file = self.is_sqlite and not sqlite.in_memory(self.engine.url)
        self._transaction_class = _transaction_class(self.engine)
        self._errors = (SQLAlchemyError, self.engine.dialect.loaded_dbapi.Error)
        self._make_locks()
        super().__init__()

    def __str__(self) -> str:
        url = self.engine.url
        return str(
            URL.create(self.engine.name, host=url.host, port=url.port, database=url.database)
        )

    @contextmanager
    def transaction(self, mode: Mode) -> Iterator[Transaction]:
        # SQLite makes a second writer poll. Threads can queue instead.
        queued = self.is_sqlite and mode is Mode.WRITE
        if queued and not self._writer.acquire(timeout=self.timeout_s):
            raise UnavailableError(f"The database {self} is busy with other writes. Try again.")
        try:
            with self._gate:
                pass
            with self.engine.connect() as connection, connection.begin():
                transaction = self._transaction_class(connection)
                transaction.begin(mode)
                yield transaction
        except self._errors as error:
            raise self._translate(error) from None
        finally:
            if queued:
                self._writer.release()

    def write(self, work: Callable[[Transaction], T]) -> T:
        """Commits `work`, running it again whenever another writer got there first."""
        for attempt in range(MAX_ATTEMPTS):
            try:
                with self.transaction(Mode.WRITE) as transaction:
                    transaction.contended = attempt > 0
                    return work(transaction)
            except ConflictError:
                time.sleep(random.uniform(0, 0.005 * attempt))
        raise UnavailableError(f"Other writers kept changing the same rows of {self}. Try again.")

    def wipe_journal(self) -> None:
        """SQLite's write-ahead log keeps deleted rows until it is emptied."""
        if self._is_file:
            with self.transaction(Mode.READ) as transaction:
                transaction.connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        if self._owns_engine:
            self.engine.dispose()

    def before_fork(self) -> None:
        # A child that inherits an open SQLite file believes that it holds the parent's locks.
        self._gate.acquire()
        if self._is_file and isinstance(pool := self.engine.pool, QueuePool):
            deadline = time.monotonic() + 1
            while pool.checkedout() and time.monotonic() < deadline:
                time.sleep(0.001)
            self.engine.dispose()

    def after_fork_in_parent(self) -> None:
        self._gate.release()

    def after_fork_in_child(self) -> None:
        self._make_locks()
        if not self.is_sqlite:
            self.engine.dispose(close=False)

    def _make_locks(self) -> None:
        self._writer = threading.Lock()
        self._gate = threading.Lock()  # shut during a fork

    def _translate(self, error: Exception) -> Exception:
        cause = getattr(error, "orig", None) or error
        code = getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None)
        if (code or next(iter(cause.args), None)) in _CONFLICT_CODES:
            return ConflictError()
        # Later lines quote the rows.
        reason = str(cause).partition("\n")[0]
        return UnavailableError(
            f"The database {self} failed: {reason}. Check that it is up, reachable and has room."
        )


def _transaction_class(engine: Engine) -> type[Transaction]:
    if engine.driver == "psycopg":
        from learntrace.store.postgres import PsycopgTransaction

        return PsycopgTransaction
    return sqlite.SqliteTransaction if engine.name == "sqlite" else Transaction
