"""Whether this release can use the database's tables, and bringing them up to date."""

from typing import NamedTuple

from sqlalchemy import func, inspect, select
from sqlalchemy.schema import CreateSchema

import learntrace_migrations
from learntrace.store import tables
from learntrace.store.database import Database
from learntrace.store.transaction import Mode, Transaction
from learntrace.types.errors import SchemaError

VERSION = 3
_MIGRATION_LOCK = int.from_bytes(b"lrntrace")


class Schema(NamedTuple):
    version: int
    oldest_client: int
    erasure_key: bytes


def require(database: Database) -> Schema:
    """SQLite migrates itself. A shared database is migrated when its operator says so."""
    with database.transaction(Mode.SCAN) as transaction:
        schema = _read(transaction)
    if schema is None or schema.version < VERSION:
        if not database.is_sqlite:
            problem = "has no learntrace tables" if schema is None else "has an older schema"
            raise SchemaError(f"The database {database} {problem}. Run `learntrace migrate`.")
        schema = migrate(database)
    if schema.oldest_client > VERSION:
        raise SchemaError(
            f"The database {database} has schema {schema.version}, which needs a client of schema "
            f"{schema.oldest_client} or later. This one has {VERSION}. Upgrade learntrace."
        )
    return schema


def migrate(database: Database) -> Schema:
    with database.transaction(Mode.WRITE if database.is_sqlite else Mode.SCAN) as transaction:
        if database.engine.name == "postgresql":
            transaction.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            encoding = transaction.execute(select(func.current_setting("server_encoding"))).scalar()
            if encoding != "UTF8":
                raise SchemaError(
                    f"The database {database} is encoded in {encoding}, which cannot hold every "
                    "id. Use one created with ENCODING 'UTF8'."
                )
            if database.schema and not inspect(transaction.connection).has_schema(database.schema):
                transaction.execute(CreateSchema(database.schema))
        schema = _read(transaction)
        if schema is None or schema.version < VERSION:
            learntrace_migrations.upgrade(transaction.connection)
            schema = _read(transaction)
    if schema is None:
        raise SchemaError(f"The table {tables.schema.name} was emptied. Restore it from a backup.")
    return schema


def refuse_older_clients(transaction: Transaction) -> None:
    """They know nothing of repairs, and would fold as if there had been none."""
    older = tables.schema.update().where(tables.schema.c.oldest_client < VERSION)
    transaction.execute(older.values(oldest_client=VERSION))


def is_beside_alembic(database: Database) -> bool:
    """Whether the host's own Alembic looks after the tables around ours."""
    with database.transaction(Mode.SCAN) as transaction:
        return inspect(transaction.connection).has_table("alembic_version")


def _read(transaction: Transaction) -> Schema | None:
    if not inspect(transaction.connection).has_table(tables.schema.name):
        return None
    row = transaction.execute(select(tables.schema)).first()
    return Schema(row.version, row.oldest_client, row.erasure_key) if row else None
