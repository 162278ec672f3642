"""Where a transaction gets its connection, and what becomes of connections at a fork."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path

from sqlalchemy import Engine, QueuePool, SingletonThreadPool, StaticPool

from learntrace.process.forks import ForkAware
from learntrace.store import sqlite
from learntrace.store.drivers.mysql import MysqlTransaction
from learntrace.store.drivers.sqlite import SqliteTransaction
from learntrace.store.host_sqlite import HostSqliteTransaction, SharedConnection
from learntrace.store.servers import PostgresTransaction
from learntrace.store.transaction import Mode, Transaction
from learntrace.types.errors import ConfigurationError

MOST_IDLE = 8


class Connections(ForkAware):
    def __init__(self, engine: Engine, kind: type[Transaction], *, owned: bool) -> None:
        self._engine, self._kind, self._owned = engine, kind, owned
        super().__init__()

    def transaction(self, mode: Mode) -> AbstractContextManager[Transaction]:
        return closing(self._kind(self._engine.connect()))

    def close(self) -> None:
        if self._owned:
            self._engine.dispose()

    def after_fork_in_child(self) -> None:
        self._engine.dispose(close=False)


class SqliteConnections(Connections):
    def __init__(self, engine: Engine, timeout_s: float, *, owned: bool) -> None:
        self._timeout_s, self._is_file = timeout_s, not sqlite.in_memory(engine.url)
        # Kept out of the pool, since a trip through it costs more than a read does.
        self._idle: list[Transaction] = []
        self._most_idle = MOST_IDLE if owned and self._is_file else 0
        path = Path((engine.url.database or "").removeprefix("file:")).resolve()
        self._lock_path = f"{path}-lock" if self._is_file and sqlite.has_wal_reset_fault() else None
        self.after_fork_in_child()
        super().__init__(engine, SqliteTransaction if owned else HostSqliteTransaction, owned=owned)

    @contextmanager
    def transaction(self, mode: Mode) -> Iterator[Transaction]:
        with self._turn_to_write() if mode is Mode.WRITE else nullcontext():
            with self._gate:
                transaction = self._idle.pop() if self._idle else None
            transaction = transaction or self._kind(self._engine.connect())
            try:
                yield transaction
                if len(self._idle) < self._most_idle:
                    self._idle.append(transaction)
                    transaction = None
            finally:
                if transaction:
                    transaction.close()

    def close(self) -> None:
        with self._gate:
            self._close_idle()
        super().close()

    def before_fork(self) -> None:
        # A child that inherits an open SQLite file believes that it holds the parent's locks.
        self._gate.acquire()
        if self._is_file and isinstance(pool := self._engine.pool, QueuePool):
            deadline = time.monotonic() + 1
            while pool.checkedout() > len(self._idle) and time.monotonic() < deadline:
                time.sleep(0.001)
            self._close_idle()
            self._engine.dispose()

    def after_fork_in_parent(self) -> None:
        self._gate.release()

    def after_fork_in_child(self) -> None:
        self._writer = threading.Lock()
        self._gate = threading.Lock()  # held through a fork

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        # SQLite makes a second writer poll. Threads can queue instead.
        writer = self._writer
        if not writer.acquire(timeout=self._timeout_s):
            raise TimeoutError("it is busy with other writes")
        try:
            with self._lock_file():
                yield
        finally:
            writer.release()

    def _lock_file(self) -> AbstractContextManager[object]:
        """A commit's checkpoint runs after SQLite's own lock is gone. This one covers it."""
        if not self._lock_path:
            return nullcontext()
        from filelock import FileLock

        return FileLock(self._lock_path, self._timeout_s, mode=0o600, poll_interval=0.002)

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()


def connections_of(
    engine: Engine, timeout_s: float, *, owned: bool
) -> Connections | SharedConnection:
    is_shared = isinstance(engine.pool, StaticPool | SingletonThreadPool)
    if engine.name == "sqlite":
        if is_shared:
            return SharedConnection(engine, timeout_s)
        return SqliteConnections(engine, timeout_s, owned=owned)
    if isinstance(engine.pool, StaticPool):
        raise ConfigurationError(
            "An engine with a StaticPool would mix learntrace's transactions with yours. Give "
            "learntrace the database's URL, or an engine with another pool."
        )
    if engine.driver == "psycopg":
        from learntrace.store.drivers.postgres import PsycopgTransaction

        return Connections(engine, PsycopgTransaction, owned=owned)
    if engine.name == "postgresql":
        return Connections(engine, PostgresTransaction, owned=owned)
    return Connections(engine, MysqlTransaction, owned=owned)
