"""Connections and transactions, with the drivers' errors turned into ours."""

import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Engine
from sqlalchemy.exc import SQLAlchemyError

from learntrace.store import engines, sqlite
from learntrace.store.connections import connections_of
from learntrace.store.failures import Failure, failure_of
from learntrace.store.transaction import ConflictError, Mode, Transaction
from learntrace.types.errors import ConfigurationError, UnavailableError
from learntrace.types.settings import Settings

type DatabaseLike = str | os.PathLike[str] | URL | Engine

MAX_ATTEMPTS = 12
LOCK_TIMEOUT = "55P03"


class Database:
    def __init__(
        self, database: str | URL | Engine, timeout_s: float, schema: str | None = None
    ) -> None:
        if isinstance(database, Engine):
            self.engine = engines.borrow_engine(database, schema)
        else:
            self.engine = engines.open_engine(database, timeout_s)
        if schema and self.engine.name != "postgresql":
            raise ConfigurationError(
                "database_schema is for PostgreSQL. Here, name another database in the URL."
            )
        self.schema = schema
        self._has_worked: set[Mode] = set()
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
                transaction.begin(mode, self.schema)
                yield transaction
                transaction.commit()
            self._has_worked.add(mode)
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
            except UnavailableError as error:
                if getattr(error.__cause__, "sqlstate", None) == LOCK_TIMEOUT:
                    with self.transaction(Mode.SCAN) as transaction:
                        transaction.end_frozen_writers()
                raise
        raise UnavailableError(f"Other writers kept changing the same rows of {self}. Try again.")

    def wipe_deleted_rows(self) -> None:
        if self.is_sqlite:
            with self._connections.transaction(Mode.WRITE) as transaction:
                # VACUUM would renumber the rows of a host's tables.
                sqlite.wipe(transaction.connection, may_rewrite=self._owned)

    def close(self) -> None:
        self._connections.close()

    def _translate(self, cause: Exception) -> Exception:
        match failure_of(cause):
            case Failure.CONFLICT:
                return ConflictError()
            case Failure.ABSENT if not self._has_worked:
                remedy = "Check the URL, and that the database and its role exist."
            case Failure.READ_ONLY if Mode.WRITE not in self._has_worked:
                remedy = "Write to the primary, not to a replica or a copy."
            case Failure.REFUSAL:
                remedy = "Waiting will not help. Check the URL, the password and the role's grants."
            case _:
                return UnavailableError(
                    f"The database {self} failed: {cause}. "
                    "Check that it is up, reachable and has room."
                )
        return ConfigurationError(f"The database {self} refused learntrace: {cause}. {remedy}")


def open_database(database: DatabaseLike | None, settings: Settings) -> Database:
    if isinstance(database, os.PathLike):
        database = URL.create("sqlite", database=os.fspath(database))
    database = database or settings.require_database_url()
    return Database(database, settings.database_timeout_s, settings.database_schema)
