"""Reads and writes of many rows by key, in SQLAlchemy Core. `drivers` does the same faster."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from enum import Enum, auto
from functools import cache, partial
from importlib import import_module
from itertools import batched
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Executable, Table, bindparam, select, tuple_

type Values = Sequence[Any]
KEYS_PER_QUERY = 500  # with thousands, MySQL gives up on the index


class ConflictError(Exception):
    """Another writer changed what this transaction had read. It must start again."""


class Mode(Enum):
    READ = auto()  # rows by key
    SCAN = auto()  # much of a table
    SNAPSHOT = auto()  # every read sees the same moment
    WRITE = auto()


class Merge(Enum):
    """What becomes of a stored row when a new one has its key."""

    KEEP = auto()
    OVERWRITE = auto()
    ADD = auto()


class Shape[R: NamedTuple]:
    """Some of a table's columns: those that the fields of `row_type` name."""

    def __init__(self, table: Table, row_type: type[R]) -> None:
        self.table, self.names = table, row_type._fields
        self.columns = [table.c[name] for name in self.names]
        self.data_columns = [column for column in self.columns if not column.primary_key]
        self._make: Any = partial(tuple.__new__, row_type)  # skips a Python call for each row

    def named(self, rows: Iterable[Values]) -> list[R]:
        return list(map(self._make, rows))

    def key_columns(self, count: int) -> list[Column[Any]]:
        """The primary key's first column, which is the scope, and `count` more."""
        return list(self.table.primary_key)[: count + 1]


class Transaction:
    writes_alone = False  # whether the database admits only one writer at a time

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.execute = connection.execute
        self.contended = False  # an earlier attempt lost to another writer

    def begin(self, mode: Mode, schema: str | None = None) -> None:
        raise NotImplementedError

    def commit(self) -> None:
        self.connection.commit()

    def close(self) -> None:
        """Rolls back what was not committed."""
        self.connection.close()

    def expect_no_pause(self, seconds: int) -> None:
        """Lets the database take our locks back if this process freezes for so long."""

    def end_frozen_writers(self) -> None:
        """Ends learntrace's writers that froze inside a statement, where no timeout reaches."""

    def now(self) -> datetime:
        """By the database's clock, which all hosts share."""
        return datetime.now(UTC)

    def together[T](self, read: Callable[..., T], calls: Iterable[Values]) -> list[T]:
        """`read(self, *call)` for each call. A read is one `get`, so a driver may merge them."""
        return [read(self, *call) for call in calls]

    def get[R: NamedTuple](
        self, shape: Shape[R], scope: str, *keys: Values, lock: bool = False
    ) -> list[R]:
        """`keys` has one list of values for each key column after the scope. None repeats."""
        if keys and not keys[0]:
            return []
        return shape.named(self._get(shape, scope, keys, lock))

    def insert[R: NamedTuple](self, shape: Shape[R], rows: Sequence[R]) -> None:
        if rows:
            self._insert(shape, rows)

    def insert_missing[R: NamedTuple](self, shape: Shape[R], rows: Sequence[R]) -> None:
        if rows:
            self._merge(shape, rows, Merge.KEEP)

    def upsert[R: NamedTuple](self, shape: Shape[R], rows: Sequence[R]) -> None:
        if rows:
            self._merge(shape, rows, Merge.OVERWRITE)

    def add[R: NamedTuple](self, shape: Shape[R], rows: Sequence[R]) -> None:
        if rows:
            self._merge(shape, rows, Merge.ADD)

    def update[R: NamedTuple](self, shape: Shape[R], rows: Sequence[R]) -> None:
        if rows:
            self._update(shape, rows, None)

    def replace[R: NamedTuple](self, shape: Shape[R], rows: Sequence[R], versions: Values) -> None:
        """Raises unless each row's column `version` still holds its item of `versions`."""
        if rows and self._update(shape, rows, versions) != len(rows):
            raise ConflictError

    def delete(self, shape: Shape[Any], *keys: str | Values) -> None:
        """`keys` has a value for each leading column of the key, then a list for the next."""
        *leading, last = zip(shape.table.primary_key, keys, strict=False)
        for some in batched(last[1], KEYS_PER_QUERY, strict=False):
            fixed = (column == value for column, value in leading)
            self.execute(shape.table.delete().where(*fixed, last[0].in_(some)))

    def _get(
        self, shape: Shape[Any], scope: str, keys: Sequence[Values], lock: bool
    ) -> Iterable[Values]:
        scope_column, *columns = shape.key_columns(len(keys))
        query = select(*shape.columns).where(scope_column == scope)
        if lock:
            query = query.order_by(*columns).with_for_update()
        if not keys:
            return self.execute(query)
        key = tuple_(*columns) if len(keys) > 1 else columns[0]
        values = list(zip(*keys, strict=True)) if len(keys) > 1 else keys[0]
        return (
            row
            for first in range(0, len(values), KEYS_PER_QUERY)
            for row in self.execute(query.where(key.in_(values[first : first + KEYS_PER_QUERY])))
        )

    def _insert(self, shape: Shape[Any], rows: Sequence[Values]) -> None:
        self._run(_insert_statement(shape), shape.names, rows)

    def _merge(self, shape: Shape[Any], rows: Sequence[Values], merge: Merge) -> None:
        statement = _merge_statement(self.connection.dialect.name, shape, merge)
        self._run(statement, shape.names, rows)

    def _update(self, shape: Shape[Any], rows: Sequence[Values], versions: Values | None) -> int:
        if versions:
            rows = [(*row, version) for row, version in zip(rows, versions, strict=True)]
        return self._run(*_update_statement(shape, bool(versions)), rows)

    def _run(self, statement: Executable, names: tuple[str, ...], rows: Sequence[Values]) -> int:
        parameters = [dict(zip(names, row, strict=True)) for row in rows]
        return self.execute(statement, parameters).rowcount


@cache
def _insert_statement(shape: Shape[Any]) -> Executable:
    return shape.table.insert()


@cache
def _update_statement(shape: Shape[Any], guarded: bool) -> tuple[Executable, tuple[str, ...]]:
    table, names = shape.table, tuple(f"new_{name}" for name in shape.names)
    statement = (
        table.update()
        .where(*(column == bindparam(f"new_{column.name}") for column in table.primary_key))
        .values({column: bindparam(f"new_{column.name}") for column in shape.data_columns})
    )
    if guarded:
        return statement.where(table.c.version == bindparam("old_version")), (*names, "old_version")
    return statement, names


@cache
def _merge_statement(dialect: str, shape: Shape[Any], merge: Merge) -> Executable:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(shape.table)
    statement: Executable = insert.on_conflict_do_nothing()
    if merge is not Merge.KEEP:
        new = insert.excluded
        merged = {
            old.name: old + new[old.name] if merge is Merge.ADD else new[old.name]
            for old in shape.data_columns
        }
        statement = insert.on_conflict_do_update(
            index_elements=list(shape.table.primary_key), set_=merged
        )
    return statement
