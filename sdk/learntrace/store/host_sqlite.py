"""SQLite through the host's own engine, whose settings and transactions must come to no harm."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import Any

from sqlalchemy import Engine, StaticPool, create_engine

from learntrace.store.drivers.sqlite import SqliteTransaction
from learntrace.store.transaction import Mode, Transaction
from learntrace.types.errors import ConfigurationError


class HostSqliteTransaction(SqliteTransaction):
    _secure_delete: int | None = None  # as the host had it

    def begin(self, mode: Mode, schema: str | None = None) -> None:
        self.connection.begin()
        # The host's engine may open a transaction of its own, which takes no write lock.
        if self._driver.in_transaction:
            self._driver.execute("ROLLBACK")
        if mode is Mode.WRITE:  # an erasure cannot reach what an update has left behind
            (self._secure_delete,) = self._driver.execute("PRAGMA secure_delete").fetchone()
            self._driver.execute("PRAGMA secure_delete = ON")
        super().begin(Mode.WRITE if mode is Mode.WRITE else Mode.SNAPSHOT)

    def commit(self) -> None:
        self._end("commit")
        self.connection.commit()

    def close(self) -> None:
        with closing(self.connection):
            self._end("rollback")
            if self._secure_delete is not None:
                was = ("OFF", "ON", "FAST")[self._secure_delete]
                self._driver.execute(f"PRAGMA secure_delete = {was}")

    def _end(self, how: str) -> None:
        if self._driver.autocommit is not True:
            getattr(self._driver, how)()
        elif self._driver.in_transaction:  # in this mode the driver's methods do nothing
            self._driver.execute(how)


class _Guest(SqliteTransaction):
    """Reads inside the host's open transaction, and leaves it open."""

    def begin(self, mode: Mode, schema: str | None = None) -> None:
        if mode is Mode.WRITE:
            raise ConfigurationError(
                "Your engine has one connection, and your own transaction is open on it. Commit "
                "that first, or give learntrace a database URL."
            )

    def commit(self) -> None:
        pass


class _Borrowed:
    """A driver's connection that SQLAlchemy can query, but not set up, reset or close."""

    driver: sqlite3.Connection

    def __getattr__(self, name: str) -> Any:
        if name in ("close", "commit", "create_function", "rollback"):
            return lambda *_, **__: None
        return getattr(self.driver, name)


class SharedConnection:
    """For a pool that hands one connection to everyone, and rolls it back at every return."""

    def __init__(self, engine: Engine, timeout_s: float) -> None:
        self._host, self._timeout_s = engine, timeout_s
        self._lock, self._borrowed = threading.RLock(), _Borrowed()
        self._engine = create_engine(
            "sqlite://", creator=lambda: self._borrowed, poolclass=StaticPool, hide_parameters=True
        )

    @contextmanager
    def transaction(self, mode: Mode) -> Iterator[Transaction]:
        if not self._lock.acquire(timeout=self._timeout_s):
            raise TimeoutError("its one connection is busy")
        try:
            pool = self._host.pool
            # The other such pool counts a thread's uses, and rolls back only after the last.
            lent: Any = (
                nullcontext(pool.connection)
                if isinstance(pool, StaticPool)
                else closing(pool.connect())
            )
            with lent as entry:
                driver = self._borrowed.driver = entry.dbapi_connection
                # With autocommit=False a transaction is always open, if only an empty one.
                hosts = getattr(entry, "in_use", False) or driver.autocommit is not False
                kind = _Guest if hosts and driver.in_transaction else HostSqliteTransaction
                with closing(kind(self._engine.connect(), driver)) as transaction:
                    yield transaction
        finally:
            self._lock.release()

    def close(self) -> None:
        self._engine.dispose()
