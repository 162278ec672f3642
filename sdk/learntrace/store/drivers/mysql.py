"""MySQL and MariaDB: many rows to a statement, with the values written out column by column.

Text and bytes go as hexadecimal, so nothing is escaped and no SQL mode can change what they mean.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import batched, chain
from typing import Any

from sqlalchemy import Boolean, Column, Double, func, select, text
from sqlalchemy.exc import SQLAlchemyError

from learntrace.store.transaction import KEYS_PER_QUERY, Merge, Mode, Shape, Transaction, Values
from learntrace_migrations.column_types import Bytes, ExactText, Instant

STATEMENT_BYTES = 1 << 20  # well within any server's max_allowed_packet

_LITERALS: dict[type, Callable[[Any], str]] = {
    ExactText: lambda value: f"_utf8mb4 x'{value.encode().hex()}'",
    Bytes: lambda value: f"x'{value.hex()}'",
    Double: lambda value: f"{value:.16e}",
    Instant: lambda value: f"'{value.isoformat(' ')[:-6]}'",
}


class MysqlTransaction(Transaction):
    _has_limit = False

    def begin(self, mode: Mode, schema: str | None = None) -> None:
        self.connection.begin()
        if mode is Mode.SNAPSHOT:
            self.connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def expect_no_pause(self, seconds: int) -> None:
        keep = "" if self._has_limit else "@learntrace_wait = @@SESSION.wait_timeout,"
        self.connection.exec_driver_sql(f"SET {keep} SESSION wait_timeout = {seconds}")
        self._has_limit = True

    def close(self) -> None:
        if self._has_limit:
            with suppress(SQLAlchemyError):  # the connection is lost, and the limit with it
                self.connection.exec_driver_sql("SET SESSION wait_timeout = @learntrace_wait")
        super().close()

    def now(self) -> datetime:
        return self.execute(select(func.utc_timestamp(text("6"), type_=Instant))).scalar_one()

    def _get(self, shape: Shape[Any], scope: str, keys: Sequence[Values], lock: bool) -> Values:
        owner, *columns = shape.key_columns(len(keys))
        query = f"SELECT {_list(shape.columns)} FROM {shape.table.name} "
        query += f"WHERE `{owner.name}` = {_LITERALS[ExactText](scope)}"
        order = f" ORDER BY {_list([owner, *columns])} FOR UPDATE" if lock else ""
        chunks = batched(_tuples(columns, keys), KEYS_PER_QUERY, strict=False)
        wanted = (f" AND ({_list(columns)}) IN ({','.join(some)})" for some in chunks)
        results = (self._send(query + one + order).all() for one in (wanted if keys else [""]))
        if not (rows := [*chain.from_iterable(results)]):
            return rows
        found = map(_converted, shape.columns, zip(*rows, strict=True), strict=True)
        return [*zip(*found, strict=True)]

    def _insert(self, shape: Shape[Any], rows: Sequence[Values]) -> None:
        self._write(shape, rows, "")

    def _merge(self, shape: Shape[Any], rows: Sequence[Values], merge: Merge) -> None:
        change = {
            Merge.KEEP: "`{0}` = `{0}`",  # INSERT IGNORE would hide other errors too
            Merge.OVERWRITE: "`{0}` = VALUES(`{0}`)",
            Merge.ADD: "`{0}` = `{0}` + VALUES(`{0}`)",
        }[merge]
        changed = shape.columns[:1] if merge is Merge.KEEP else shape.data_columns
        self._write(shape, rows, f" ON DUPLICATE KEY UPDATE {_list(changed, change)}")

    def _update(self, shape: Shape[Any], rows: Sequence[Values], versions: Values | None) -> int:
        """With versions, it locks the rows that still have them, and then writes all at once."""
        if not versions:
            return super()._update(shape, rows, versions)
        key = list(shape.table.primary_key)
        keys = [[row[shape.names.index(column.name)] for row in rows] for column in key]
        query = f"SELECT {_list(key)}, version FROM {shape.table.name} WHERE ({_list(key)}) IN "
        locked = {
            tuple(row)
            for some in batched(_tuples(key, keys), KEYS_PER_QUERY, strict=False)
            for row in self._send(f"{query}({','.join(some)}) FOR UPDATE").all()
        }
        if locked != set(zip(*keys, versions, strict=True)):
            return 0
        self._merge(shape, rows, Merge.OVERWRITE)
        return len(rows)

    def _write(self, shape: Shape[Any], rows: Sequence[Values], ending: str) -> None:
        start = f"INSERT INTO {shape.table.name} ({_list(shape.columns)}) VALUES "
        values, size = [], 0
        for number, row in enumerate(_tuples(shape.columns, zip(*rows, strict=True)), 1):
            values.append(row)
            if (size := size + len(row)) > STATEMENT_BYTES or number == len(rows):
                self._send(start + ",".join(values) + ending)
                values, size = [], 0

    def _send(self, statement: str) -> Any:
        return self.connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


def _list(columns: Iterable[Column[Any]], template: str = "`{}`") -> str:
    return ", ".join(template.format(column.name) for column in columns)


def _tuples(columns: Sequence[Column[Any]], values: Iterable[Values]) -> Iterator[str]:
    written = []
    for column, own in zip(columns, values, strict=True):
        write = _LITERALS.get(type(column.type), "{:d}".format)
        if isinstance(column.type, Instant):  # or a repeated hour's two times would be equal
            own = [value and value.astimezone(UTC) for value in own]
        literals = {value: "NULL" if value is None else write(value) for value in set(own)}
        written.append(map(literals.__getitem__, own))
    return map("({})".format, map(",".join, zip(*written, strict=True)))


def _converted(column: Column[Any], values: Values) -> Values:
    if isinstance(column.type, Instant):
        return [value and value.replace(tzinfo=UTC) for value in values]
    if isinstance(column.type, Boolean):
        return [None if value is None else bool(value) for value in values]
    return values
