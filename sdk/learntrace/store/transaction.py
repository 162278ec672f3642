"""Reads and writes of many rows by key, in SQLAlchemy Core.

Subclasses do the same faster on one driver. A row is a tuple in its table's column order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Any

from sqlalchemy import Column, Connection, Executable, Insert, Table, bindparam, select, tuple_

from learntrace.store.tables import student_states

Row = Sequence[Any]
KEYS_PER_QUERY = 5000


class ConflictError(Exception):
    """Another writer changed what this transaction had read. It must start again."""


class Mode(Enum):
    READ = auto()  # rows by key
    SCAN = auto()  # much of a table
    SNAPSHOT = auto()  # every read sees the same moment
    WRITE = auto()


@dataclass(frozen=True, eq=False)
class Lookup:
    """Reads `names` from the rows whose primary key starts with the given values."""

    table: Table
    names: tuple[str, ...]

    @property
    def columns(self) -> list[Column[Any]]:
        return [self.table.c[name] for name in self.names]


def key_columns(table: Table, count: int) -> list[Column[Any]]:
    """The primary key's first column, which is the scope, and `count` more."""
    return list(table.primary_key)[: count + 1]


class Transaction:
    writes_alone = False  # whether the database admits only one writer at a time

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.execute = connection.execute
        self.contended = False  # an earlier attempt lost to another writer

    def begin(self, mode: Mode) -> None:
        self.connection.begin()
        if mode is Mode.SNAPSHOT:
            self.connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def commit(self) -> None:
        self.connection.commit()

    def expect_no_pause(self, seconds: int) -> None:
        """Lets the database take our locks back if this process freezes for so long."""

    def get(
        self, lookup: Lookup, scope: str, *keys: Sequence[Any], lock: bool = False
    ) -> list[Row]:
        """`keys` has one list of values for each key column after the scope. None repeats."""
        if keys and not keys[0]:
            return []
        return self._get(lookup, scope, keys, lock)

    def insert(self, table: Table, rows: Sequence[Row]) -> None:
        if rows:
            self._insert(table, rows)

    def insert_missing(self, table: Table, rows: Sequence[Row]) -> None:
        if rows:
            self._merge(table, rows, overwrite=False)

    def upsert(self, table: Table, rows: Sequence[Row]) -> None:
        if rows:
            self._merge(table, rows, overwrite=True)

    def replace_states(self, rows: Sequence[Row]) -> None:
        """Each row is a state's row, followed by the version that it must replace."""
        if rows and self._replace_states(rows) != len(rows):
            raise ConflictError

    def delete(self, table: Table, scope: str, keys: Sequence[Any]) -> None:
        scope_column, key_column = key_columns(table, 1)
        for first in range(0, len(keys), KEYS_PER_QUERY):
            some = keys[first : first + KEYS_PER_QUERY]
            self.execute(table.delete().where(scope_column == scope, key_column.in_(some)))

    def _get(
        self, lookup: Lookup, scope: str, keys: Sequence[Sequence[Any]], lock: bool
    ) -> list[Row]:
        scope_column, *columns = key_columns(lookup.table, len(keys))
        query = select(*lookup.columns).where(scope_column == scope)
        if lock:
            query = query.order_by(*columns).with_for_update()
        if not keys:
            return list(self.execute(query))
        key = tuple_(*columns) if len(keys) > 1 else columns[0]
        values = list(zip(*keys, strict=True)) if len(keys) > 1 else keys[0]
        return [
            row
            for first in range(0, len(values), KEYS_PER_QUERY)
            for row in self.execute(query.where(key.in_(values[first : first + KEYS_PER_QUERY])))
        ]

    def _insert(self, table: Table, rows: Sequence[Row]) -> None:
        self._run(_insert_statement(table), _names(table), rows)

    def _merge(self, table: Table, rows: Sequence[Row], *, overwrite: bool) -> None:
        statement = _merge_statement(self.connection.dialect.name, table, overwrite)
        self._run(statement, _names(table), rows)

    def _replace_states(self, rows: Sequence[Row]) -> int:
        return self._run(_REPLACE_STATE, _REPLACE_STATE_NAMES, rows)

    def _run(self, statement: Executable, names: tuple[str, ...], rows: Sequence[Row]) -> int:
        return self.execute(
            statement, [dict(zip(names, row, strict=True)) for row in rows]
        ).rowcount


_REPLACE_STATE_NAMES = (*(f"new_{column.name}" for column in student_states.c), "old_version")
_REPLACE_STATE = (
    student_states.update()
    .where(*(column == bindparam(f"new_{column.name}") for column in student_states.primary_key))
    .where(student_states.c.version == bindparam("old_version"))
    .values({c: bindparam(f"new_{c.name}") for c in student_states.c if not c.primary_key})
)


@cache
def _names(table: Table) -> tuple[str, ...]:
    return tuple(table.c.keys())


@cache
def _insert_statement(table: Table) -> Insert:
    return table.insert()


@cache
def _merge_statement(dialect: str, table: Table, overwrite: bool) -> Insert:
    from sqlalchemy.dialects import mysql, postgresql, sqlite

    others = [column.name for column in table.c if not column.primary_key]
    if dialect in ("postgresql", "sqlite"):
        insert = postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)
        if not overwrite:
            return insert.on_conflict_do_nothing()
        return insert.on_conflict_do_update(
            index_elements=list(table.primary_key),
            set_={name: insert.excluded[name] for name in others},
        )
    merge = mysql.insert(table)
    # INSERT IGNORE would hide other errors too.
    values = merge.inserted if overwrite else table.c
    return merge.on_duplicate_key_update({name: values[name] for name in others})
