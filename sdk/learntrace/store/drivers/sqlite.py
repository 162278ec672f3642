"""SQLite: compiled statements run on the driver, as SQLAlchemy would take longer than SQLite."""

import sqlite3
from collections.abc import Callable, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

import msgspec
from sqlalchemy import Connection, Executable
from sqlalchemy.dialects import sqlite

from learntrace.store.transaction import Mode, Shape, Transaction, Values
from learntrace_migrations.column_types import Instant

_DIALECT = sqlite.dialect()
_first = itemgetter(0)

type Converters = list[tuple[int, Callable[[Any], Any]]]


class SqliteTransaction(Transaction):
    writes_alone = True

    def __init__(self, connection: Connection, driver: Any = None) -> None:
        super().__init__(connection)
        driver = driver or connection.connection.driver_connection
        self._driver: sqlite3.Connection = driver

    def begin(self, mode: Mode, schema: str | None = None) -> None:
        self.contended = False
        if mode is Mode.WRITE or mode is Mode.SNAPSHOT:
            self._driver.execute("BEGIN IMMEDIATE" if mode is Mode.WRITE else "BEGIN")

    def commit(self) -> None:
        if self.connection.in_transaction():  # Core was used too
            self.connection.commit()
        else:
            self._driver.commit()

    def _get(self, shape: Shape[Any], scope: str, keys: Sequence[Values], lock: bool) -> Values:
        many = bool(keys) and len(keys[0]) > 1
        sql, converters = _select(shape, len(keys), many)
        if many:
            values = keys[0] if len(keys) == 1 else list(zip(*keys, strict=True))
            parameters = [msgspec.json.encode(values).decode(), scope]
        else:
            parameters = [scope, *map(_first, keys)]
        rows = self._driver.execute(sql, parameters).fetchall()
        return _converted(rows, converters) if converters else rows

    def _run(self, statement: Executable, names: tuple[str, ...], rows: Sequence[Values]) -> int:
        sql, arrange, converters = _compiled(statement, names)
        if converters:
            rows = _converted(rows, converters)
        return self._driver.executemany(sql, map(arrange, rows)).rowcount


@cache
def _select(shape: Shape[Any], key_count: int, many: bool) -> tuple[str, Converters]:
    scope, *keys = (f"stored.{column.name}" for column in shape.key_columns(key_count))
    value = "wanted.value" if key_count == 1 else "json_extract(wanted.value, '$[{}]')"
    conditions = [f"{key} = {value.format(i) if many else '?'}" for i, key in enumerate(keys)]
    # CROSS JOIN fixes the order: one probe of the primary key for each wanted key.
    wanted = "json_each(?) AS wanted CROSS JOIN" if many else ""
    sql = (
        f"SELECT {', '.join(f'stored.{name}' for name in shape.names)} "
        f"FROM {wanted} {shape.table.name} AS stored "
        f"WHERE {' AND '.join([f'{scope} = ?', *conditions])}"
    )
    return sql, [
        (i, convert)
        for i, column in enumerate(shape.columns)
        if (convert := column.type.dialect_impl(_DIALECT).result_processor(_DIALECT, None))
    ]


@cache
def _compiled(
    statement: Any, names: tuple[str, ...]
) -> tuple[str, Callable[[Values], Values], Converters]:
    compiled = statement.compile(dialect=_DIALECT)
    converters = [
        (i, compiled.binds[name].type.dialect_impl(_DIALECT).bind_processor(_DIALECT))
        for i, name in enumerate(names)
        if isinstance(compiled.binds[name].type, Instant)
    ]
    return str(compiled), itemgetter(*map(names.index, compiled.positiontup)), converters


def _converted(rows: Sequence[Values], converters: Converters) -> list[list[Any]]:
    copies = [list(row) for row in rows]
    for i, convert in converters:
        for row in copies:
            row[i] = convert(row[i])
    return copies
