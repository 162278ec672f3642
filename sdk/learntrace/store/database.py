"""Connections and transactions, with the drivers' errors turned into ours."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy import URL, Engine
from sqlalchemy.exc import SQLAlchemyError

from learntrace.store import engines
from learntrace.store.connections import Connections, SqliteConnections
from learntrace.store.transaction import ConflictError, Mode, Transaction
from learntrace.types.errors import UnavailableError

T = TypeVar("T")

MAX_ATTEMPTS = 12
# A duplicate key, a deadlock and a failure to serialise, as PostgreSQL and MySQL name them.
_CONFLICT_CODES = ("23505", "40P01", "40001", 1062, 1213)


class Database:
    def __init__(self, database: str | URL | Engine, timeout_s: float) -> None:
        if isinstance(database, Engine):
            engines.require_supported(database.url)
            # The host's engine may be set to commit every statement by itself.
            level = "SERIALIZABLE" if database.name == "sqlite" else "READ COMMITTED"
            self.engine: Engine = database.execution_options(isolation_level=level)
        else:
            self.engine = engines.open_engine(database, timeout_s)
        self.timeout_s = timeout_s
        self.is_sqlite = self.engine.name == "sqlite"
        self._owned = not isinstance(database, Engine)
        kind = SqliteConnections if self.is_sqlite else Connections
        self._connections = kind(self.engine, timeout_s, owned=self._owned)
        self._errors = (SQLAlchemyError, TimeoutError, self.engine.dialect.loaded_dbapi.Error)

    def __str__(self) -> str:
        url = self.engine.url
        return str(
            URL.create(self.engine.name, host=url.host, port=url.port, database=url.database)
        )

    @contextmanager
    def transaction(self, mode: Mode) -> Iterator[Transaction]:
        try:
            transaction, committed = self._connections.take(mode), False
            try:
                transaction.begin(mode)
                yield transaction
                transaction.commit()
                committed = True
            finally:
                self._connections.give_back(transaction, mode, committed)
        except self._errors as error:
            raise self._translate(error) from None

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

    def wipe_deleted_rows(self) -> None:
        """SQLite keeps copies of deleted rows in its write-ahead log and in pages that split."""
        if self.is_sqlite:
            with self.transaction(Mode.READ) as transaction:
                transaction.commit()  # a host's engine has begun one
                cursor = transaction.connection.connection.cursor()
                if self._owned:  # it would renumber the rows of a host's tables
                    cursor.execute("VACUUM")
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                cursor.fetchall()

    def close(self) -> None:
        self._connections.close()

    def _translate(self, error: Exception) -> Exception:
        cause = getattr(error, "orig", None) or error
        codes = getattr(cause, "sqlstate", None), getattr(cause, "pgcode", None), *cause.args[:1]
        if any(code in _CONFLICT_CODES for code in codes):
            return ConflictError()
        # Later lines quote the rows.
        reason = str(cause).partition("\n")[0]
        return UnavailableError(
            f"The database {self} failed: {reason}. Check that it is up, reachable and has room."
        )
