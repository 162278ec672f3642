"""Where a transaction gets its connection, and what becomes of connections at a fork."""

import threading
import time

from sqlalchemy import Engine, QueuePool

from learntrace.process.forks import ForkAware
from learntrace.store.drivers import sqlite
from learntrace.store.transaction import Mode, Transaction

MOST_IDLE = 8


class Connections(ForkAware):
    def __init__(self, engine: Engine, timeout_s: float, *, owned: bool) -> None:
        self._engine, self._timeout_s, self._owned = engine, timeout_s, owned
        self._transaction_class = _transaction_class(engine, owned)
        super().__init__()

    def take(self, mode: Mode) -> Transaction:
        return self._transaction_class(self._engine.connect())

    def give_back(self, transaction: Transaction, mode: Mode, committed: bool) -> None:
        transaction.connection.close()

    def close(self) -> None:
        if self._owned:
            self._engine.dispose()

    def after_fork_in_child(self) -> None:
        self._engine.dispose(close=False)


class SqliteConnections(Connections):
    def __init__(self, engine: Engine, timeout_s: float, *, owned: bool) -> None:
        self._is_file = not sqlite.in_memory(engine.url)
        # Kept out of the pool, since a trip through it costs more than a read does.
        self._idle: list[Transaction] = []
        self._most_idle = MOST_IDLE if owned and self._is_file else 0
        self.after_fork_in_child()
        super().__init__(engine, timeout_s, owned=owned)

    def take(self, mode: Mode) -> Transaction:
        # SQLite makes a second writer poll. Threads can queue instead.
        if mode is Mode.WRITE and not self._writer.acquire(timeout=self._timeout_s):
            raise TimeoutError("it is busy with other writes")
        try:
            with self._gate:
                if self._idle:
                    return self._idle.pop()
            return super().take(mode)
        except BaseException:
            if mode is Mode.WRITE:
                self._writer.release()
            raise

    def give_back(self, transaction: Transaction, mode: Mode, committed: bool) -> None:
        try:
            if committed and len(self._idle) < self._most_idle:
                self._idle.append(transaction)
            else:
                transaction.connection.close()
        finally:
            if mode is Mode.WRITE:
                self._writer.release()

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

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().connection.close()


def _transaction_class(engine: Engine, owned: bool) -> type[Transaction]:
    if engine.driver == "psycopg":
        from learntrace.store.drivers.postgres import PsycopgTransaction

        return PsycopgTransaction
    if engine.name == "sqlite":
        return sqlite.SqliteTransaction if owned else sqlite.HostSqliteTransaction
    return Transaction
