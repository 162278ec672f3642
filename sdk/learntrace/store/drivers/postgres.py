"""PostgreSQL: one round trip for any number of rows, through binary COPY and arrays."""

import io
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, cast

import numpy as np
import psycopg
from psycopg.adapt import Dumper
from psycopg.copy import FileWriter
from psycopg.pq import Format
from psycopg.rows import tuple_row
from sqlalchemy import BigInteger, Boolean, Column, Connection, Double, Integer

from learntrace.store.servers import PostgresTransaction
from learntrace.store.transaction import Merge, Shape, Transaction, Values
from learntrace_migrations.column_types import Bytes, ExactText, Instant

_TYPE_NAMES = {
    BigInteger: "int8",
    Boolean: "bool",
    Bytes: "bytea",
    Double: "float8",
    ExactText: "text",
    Instant: "timestamptz",
    Integer: "int4",
}


_NUMBERS = {"bool": "?", "float8": ">f8", "int4": ">i4", "int8": ">i8"}


class _Array:
    """A column of values in the binary format. psycopg's own lists take several times as long."""

    def __init__(self, column: Column[Any], items: Sequence[Any]) -> None:
        type_name = _type_name(column)
        header = struct.pack("!iiIii", 1, 1, _dumper(type_name)[0], len(items), 1)
        self.content = header + _packed(type_name, items)


def _packed(type_name: str, items: Sequence[Any]) -> bytes:
    """Each item after its length."""
    dump = _dumper(type_name)[1]
    if len(items) > 1 and items[0] is items[-1] and items.count(items[0]) == len(items):
        return _packed(type_name, items[:1]) * len(items)
    if None in items:
        return b"".join(
            [_NULL if one is None else _length(len(c := dump(one))) + c for one in items]
        )
    if (code := _NUMBERS.get(type_name)) and len(items) > 16:
        packed = np.empty(len(items), [("length", ">i4"), ("value", code)])
        packed["length"], packed["value"] = np.dtype(code).itemsize, items
        return packed.tobytes()
    parts = [b""] * (2 * len(items))
    parts[1::2] = contents = list(map(dump, items))
    parts[::2] = map(_length, map(len, contents))
    return b"".join(parts)


_length = struct.Struct("!i").pack
_NULL = _length(-1)


@cache
def _dumper(type_name: str) -> tuple[int, Callable[[Any], Any]]:
    oid = psycopg.adapters.types[type_name].oid
    return oid, psycopg.adapters.get_dumper_by_oid(oid, Format.BINARY)(object).dump


class _ArrayDumper(Dumper):
    """Names no type, so the cast in the statement decides."""

    format = Format.BINARY

    def dump(self, obj: _Array) -> bytes:
        return obj.content


def open_cursor(driver: Any) -> psycopg.Cursor[Values]:
    cursor: psycopg.Cursor[Values] = psycopg.Cursor(driver, row_factory=tuple_row)
    cursor.adapters.register_dumper(_Array, _ArrayDumper)
    return cursor


class _Together(Transaction):
    """Stands in for a transaction twice: to note what reads ask for, then to give them it."""

    def __init__(self, contended: bool) -> None:
        self.contended = contended
        self.asked: tuple[Shape[Any], bool] | None = None
        self.keys: list[list[Any]] = []  # a list for each key column, the scope's too
        self.found: defaultdict[str, list[Values]] | None = None

    def _get(self, shape: Shape[Any], scope: str, keys: Sequence[Values], lock: bool) -> Values:
        if self.found is not None:
            return self.found[scope]
        wanted = [[scope] * (len(keys[0]) if keys else 1), *keys]
        self.asked, self.keys = (shape, lock), self.keys or [[] for _ in wanted]
        for column, values in zip(self.keys, wanted, strict=True):
            column.extend(values)
        return ()


class PsycopgTransaction(PostgresTransaction):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._driver = cast(psycopg.Connection, connection.connection.driver_connection)
        self._cursor = open_cursor(self._driver)
        # Behind a pooler, a prepared statement is on some other connection the next time.
        self._threshold, self._driver.prepare_threshold = self._driver.prepare_threshold, None

    def close(self) -> None:
        self._driver.prepare_threshold = self._threshold
        super().close()

    def together[T](self, read: Callable[..., T], calls: Iterable[Values]) -> list[T]:
        if len(calls := list(calls)) < 2:
            return super().together(read, calls)
        merged = _Together(self.contended)
        results = merged.together(read, calls)
        if not merged.asked:
            return results
        (shape, lock), key_count = merged.asked, len(merged.keys) - 1
        arrays = _arrays(shape.key_columns(key_count), merged.keys)
        self._cursor.execute(_select_each(shape, key_count, lock), arrays, binary=True)
        merged.found = defaultdict(list)
        for row in self._cursor.fetchall():
            merged.found[row[0]].append(row[1:])
        return merged.together(read, calls)

    def _set(self, settings: str) -> None:
        self._cursor.execute(settings)

    def _get(self, shape: Shape[Any], scope: str, keys: Sequence[Values], lock: bool) -> Values:
        arrays = _arrays(shape.key_columns(len(keys))[1:], keys)
        self._cursor.execute(_select(shape, len(keys), lock), [*arrays, scope], binary=True)
        return self._cursor.fetchall()

    def _insert(self, shape: Shape[Any], rows: Sequence[Values]) -> None:
        encoded = io.BytesIO()
        unused = open_cursor(self._cursor.connection)
        with psycopg.Copy(unused, binary=True, writer=FileWriter(encoded)) as copy:
            copy.set_types([_type_name(column) for column in shape.columns])
            for row in rows:
                copy.write_row(row)
        statement = f"COPY {shape.table.name} ({_list(shape.columns)}) FROM STDIN BINARY"
        self._write(statement, encoded.getvalue())

    def _merge(self, shape: Shape[Any], rows: Sequence[Values], merge: Merge) -> None:
        self._write(_merge(shape, merge), _arrays(shape.columns, zip(*rows, strict=True)))

    def _update(self, shape: Shape[Any], rows: Sequence[Values], versions: Values | None) -> int:
        arrays = _arrays(shape.columns, zip(*rows, strict=True))
        if versions:
            arrays.append(_Array(shape.table.c.version, versions))
        return self._write(_update(shape, bool(versions)), arrays)

    def _write(self, statement: str, payload: bytes | list[_Array]) -> int:
        if isinstance(payload, bytes):
            with self._cursor.copy(statement) as copy:
                copy.write(payload)
        else:
            self._cursor.execute(statement, payload)
        return self._cursor.rowcount


def _arrays(columns: Iterable[Column[Any]], values: Iterable[Sequence[Any]]) -> list[_Array]:
    return [_Array(column, items) for column, items in zip(columns, values, strict=True)]


def _type_name(column: Column[Any]) -> str:
    return _TYPE_NAMES[type(column.type)]


def _list(columns: Iterable[Column[Any]], template: str = "{}") -> str:
    return ", ".join(template.format(column.name) for column in columns)


def _unnest(columns: Iterable[Column[Any]]) -> str:
    return f"unnest({', '.join(f'%b::{_type_name(column)}[]' for column in columns)})"


@cache
def _select(shape: Shape[Any], key_count: int, lock: bool) -> str:
    scope, *keys = shape.key_columns(key_count)
    found = _probe(shape, keys, lock, f"{scope.name} = %b")
    return f"SELECT found.* FROM {_for_each(keys, found)}" if keys else found


@cache
def _select_each(shape: Shape[Any], key_count: int, lock: bool) -> str:
    """In many scopes. Each row starts with its own."""
    keys = shape.key_columns(key_count)
    return (
        f"SELECT wanted.{keys[0].name}, found.* FROM {_for_each(keys, _probe(shape, keys, lock))}"
    )


def _probe(shape: Shape[Any], keys: list[Column[Any]], lock: bool, *also: str) -> str:
    conditions = " AND ".join([*also, *(f"{key.name} = wanted.{key.name}" for key in keys)])
    # OFFSET 0 keeps the subquery apart, so that each key is one probe of the index.
    return (
        f"SELECT {_list(shape.columns)} FROM {shape.table.name} "
        f"WHERE {conditions} OFFSET 0 {'FOR UPDATE' if lock else ''}"
    )


def _for_each(keys: list[Column[Any]], probe: str) -> str:
    return f"{_unnest(keys)} wanted ({_list(keys)}), LATERAL ({probe}) found"


@cache
def _merge(shape: Shape[Any], merge: Merge) -> str:
    table, columns = shape.table, shape.columns
    change = "{0} = stored.{0} + excluded.{0}" if merge is Merge.ADD else "{0} = excluded.{0}"
    action = "NOTHING" if merge is Merge.KEEP else f"UPDATE SET {_list(shape.data_columns, change)}"
    return (
        f"INSERT INTO {table.name} AS stored ({_list(columns)}) SELECT * FROM {_unnest(columns)} "
        f"ON CONFLICT ({_list(table.primary_key)}) DO {action}"
    )


@cache
def _update(shape: Shape[Any], guarded: bool) -> str:
    table, columns = shape.table, shape.columns
    guard = [table.c.version] if guarded else []
    return (
        f"UPDATE {table.name} stored SET {_list(shape.data_columns, '{0} = new.{0}')} "
        f"FROM {_unnest([*columns, *guard])} new ({_list(columns)}{_list(guard, ', old_{}')}) "
        f"WHERE ({_list(table.primary_key, 'stored.{}')}) = ({_list(table.primary_key, 'new.{}')})"
        f"{_list(guard, ' AND stored.{0} = new.old_{0}')}"
    )
