"""SQLite: a private, durable file that several processes can share."""

import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import URL, Connection, Engine, Executable, QueuePool, create_engine, event
from sqlalchemy.dialects import sqlite

from learntrace.store.transaction import Lookup, Mode, Row, Transaction, key_columns
from learntrace.types.errors import ConfigurationError
from learntrace_migrations.column_types import Instant

PRAGMAS = "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -16000"
_DIALECT = sqlite.dialect()
_first = itemgetter(0)

Converters = list[tuple[int, Callable[[Any], Any]]]


def in_memory(url: URL) -> bool:
    return url.database in (None, "", ":memory:") or url.query.get("mode") == "memory"


def open_engine(url: URL, timeout_s: float) -> Engine:
    if url.database and not in_memory(url) and "uri" not in url.query:
        path = Path(url.database).expanduser().absolute()
        url = url.set(database=str(path))
        try:
            # SQLite gives its journals the same permissions.
            with suppress(FileExistsError):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        except OSError as error:
            raise ConfigurationError(
                f"Cannot create the database {path}: {error.strerror}. Choose another place."
            ) from None
    engine = create_engine(
        url,
        connect_args={"timeout": timeout_s, "check_same_thread": False},
        poolclass=QueuePool,
        # A database in memory lives in its one connection.
        pool_size=1 if in_memory(url) else 8,
        max_overflow=0 if in_memory(url) else -1,
        pool_timeout=timeout_s,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        _switch_to_wal(connection, time.monotonic() + timeout_s)
        connection.executescript(PRAGMAS)

    return engine


def _switch_to_wal(connection: sqlite3.Connection, deadline: float) -> None:
    # When processes race to do this, SQLite fails at once instead of waiting.
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


class SqliteTransaction(Transaction):
    """Runs compiled statements on the driver: SQLAlchemy would take longer than SQLite does."""

    writes_alone = True

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._driver: sqlite3.Connection = connection.connection.driver_connection  # type: ignore[assignment]

    def begin(self, mode: Mode) -> None:
        self.contended = False
        if mode is Mode.WRITE or mode is Mode.SNAPSHOT:
            self._driver.execute("BEGIN IMMEDIATE" if mode is Mode.WRITE else "BEGIN")

    def commit(self) -> None:
        if self.connection.in_transaction():  # Core was used too
            self.connection.commit()
        else:
            self._driver.commit()

    def _get(
        self, lookup: Lookup, scope: str, keys: Sequence[Sequence[Any]], lock: bool
    ) -> list[Row]:
        many = bool(keys) and len(keys[0]) > 1
        sql, converters = _select(lookup, len(keys), many)
        if many:
            values = keys[0] if len(keys) == 1 else list(zip(*keys, strict=True))
            parameters = [msgspec.json.encode(values).decode(), scope]
        else:
            parameters = [scope, *map(_first, keys)]
        rows: list[Row] = self._driver.execute(sql, parameters).fetchall()
        return _converted(rows, converters) if converters else rows

    def _run(self, statement: Executable, names: tuple[str, ...], rows: Sequence[Row]) -> int:
        sql, arrange, converters = _compiled(statement, names)
        if converters:
            rows = _converted(rows, converters)
        return self._driver.executemany(sql, map(arrange, rows)).rowcount


class HostSqliteTransaction(SqliteTransaction):
    def begin(self, mode: Mode) -> None:
        self.connection.begin()
        # The host's engine may open a transaction of its own, which takes no write lock.
        if self._driver.in_transaction:
            self._driver.execute("ROLLBACK")
        super().begin(Mode.WRITE if mode is Mode.WRITE else Mode.SNAPSHOT)


@cache
def _select(lookup: Lookup, key_count: int, many: bool) -> tuple[str, Converters]:
    scope, *keys = (f"stored.{column.name}" for column in key_columns(lookup.table, key_count))
    value = "wanted.value" if key_count == 1 else "json_extract(wanted.value, '$[{}]')"
    conditions = [f"{key} = {value.format(i) if many else '?'}" for i, key in enumerate(keys)]
    # CROSS JOIN fixes the order: one probe of the primary key for each wanted key.
    wanted = "json_each(?) AS wanted CROSS JOIN" if many else ""
    sql = (
        f"SELECT {', '.join(f'stored.{name}' for name in lookup.names)} "
        f"FROM {wanted} {lookup.table.name} AS stored "
        f"WHERE {' AND '.join([f'{scope} = ?', *conditions])}"
    )
    return sql, [
        (i, convert)
        for i, column in enumerate(lookup.columns)
        if (convert := column.type.dialect_impl(_DIALECT).result_processor(_DIALECT, None))
    ]


@cache
def _compiled(
    statement: Any, names: tuple[str, ...]
) -> tuple[str, Callable[[Row], Row], Converters]:
    compiled = statement.compile(dialect=_DIALECT)
    converters = [
        (i, compiled.binds[name].type.dialect_impl(_DIALECT).bind_processor(_DIALECT))
        for i, name in enumerate(names)
        if isinstance(compiled.binds[name].type, Instant)
    ]
    return str(compiled), itemgetter(*map(names.index, compiled.positiontup)), converters


def _converted(rows: Sequence[Row], converters: Converters) -> list[Row]:
    copies = [list(row) for row in rows]
    for i, convert in converters:
        for row in copies:
            row[i] = convert(row[i])
    return copies  # type: ignore[return-value]
