"""Column types that behave alike in every database.

Revisions use them, so a type must never change: add a new one instead.
"""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import DateTime, Dialect, LargeBinary, String, Text, TypeDecorator
from sqlalchemy.types import TypeEngine

MYSQL = ("mysql", "mariadb")


class ExactText(TypeDecorator[str]):
    """Text that is compared byte by byte: case, accents and trailing spaces all count."""

    impl = String
    cache_ok = True

    def __init__(self, length: int | None = None) -> None:
        super().__init__(length)
        self.length = length

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        if dialect.name not in MYSQL:
            return Text(collation="C" if dialect.name == "postgresql" else None)
        from sqlalchemy.dialects.mysql import MEDIUMTEXT

        mariadb = getattr(dialect, "is_mariadb", False)
        collation = "utf8mb4_nopad_bin" if mariadb else "utf8mb4_0900_bin"
        return String(self.length, collation) if self.length else MEDIUMTEXT(collation=collation)


class Bytes(TypeDecorator[bytes]):
    impl = LargeBinary
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        if dialect.name not in MYSQL:
            return LargeBinary()
        from sqlalchemy.dialects.mysql import LONGBLOB

        return LONGBLOB()


class Instant(TypeDecorator[datetime]):
    """A time to the microsecond. It is kept in UTC where the database has no zones."""

    impl = DateTime
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        if dialect.name not in MYSQL:
            return Text() if dialect.name == "sqlite" else DateTime(timezone=True)
        from sqlalchemy.dialects.mysql import DATETIME

        return DATETIME(fsp=6)

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | str | None:
        if value is None:
            return None
        value = value.astimezone(UTC)
        if dialect.name == "sqlite":
            return value.isoformat(" ", "microseconds")
        return value.replace(tzinfo=None) if dialect.name in MYSQL else value

    def process_result_value(self, value: Any, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        time = datetime.fromisoformat(value) if isinstance(value, str) else value
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
