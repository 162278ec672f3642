"""Connections and transactions, with the drivers' errors turned into ours."""

import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Engine
from sqlalchemy.exc import SQLAlchemyError

from learntrace.store import engines
from learntrace.store.connections import connections_of
from learntrace.store.transaction import ConflictError, Mode, Transaction
from learntrace.types.errors import UnavailableError
from learntrace.types.settings import Settings

type DatabaseLike = str | os.PathLike[str] | URL | Engine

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
        self._connections = connections_of(self.engine, timeout_s, owned=self._owned)
        self._errors = (SQLAlchemyError, TimeoutError, self.engine.dialect.loaded_dbapi.Error)

    def __str__(self) -> str:
        url = self.engine.url
        return str(
            URL.create(self.engine.name, host=url.host, port=url.port, database=url.database)
        )

    @contextmanager
    def transaction(self, mode: Mode) -> Iterator[Transaction]:
        try:
            with self._connections.transaction(mode) as transaction:
                transaction.begin(mode)
                yield transaction
                transaction.commit()
        except self._errors as error:
            # SQLAlchemy's error quotes the parameters, and the driver's later lines the rows.
            cause = getattr(error, "orig", None) or error
            cause.args = tuple(
                part.partition("\n")[0] if isinstance(part, str) else part for part in cause.args
            )
            raise self._translate(cause) from cause

    def write[T](self, work: Callable[[Transaction], T]) -> T:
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

    def _translate(self, cause: Exception) -> Exception:
        codes = getattr(cause, "sqlstate", None), getattr(cause, "pgcode", None), *cause.args[:1]
        if any(code in _CONFLICT_CODES for code in codes):
            return ConflictError()
        return UnavailableError(
            f"The database {self} failed: {cause}. Check that it is up, reachable and has room."
        )


def open_database(database: DatabaseLike | None, settings: Settings) -> Database:
    if isinstance(database, os.PathLike):
        database = URL.create("sqlite", database=os.fspath(database))
    return Database(database or settings.require_database_url(), settings.database_timeout_s)
