"""Steps that can be run again. MySQL commits each one, so a revision may stop half-way."""

from typing import Any

from alembic import op
from sqlalchemy import Column, Table, inspect, text


def create_table(name: str, *columns: Column[Any]) -> Table:
    return op.create_table(name, *columns, if_not_exists=True)


def add_column(table: str, column: Column[Any]) -> None:
    if column.name not in {one["name"] for one in inspect(op.get_bind()).get_columns(table)}:
        op.add_column(table, column)


def create_index(name: str, table: str, *columns: str, where: str | None = None) -> None:
    if not inspect(op.get_bind()).has_index(table, name):
        only = text(where) if where else None
        op.create_index(name, table, list(columns), postgresql_where=only, sqlite_where=only)


def create_view(name: str, query: str) -> None:
    if name not in inspect(op.get_bind()).get_view_names():
        op.execute(f"CREATE VIEW {name} AS {query}")
