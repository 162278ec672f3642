"""Steps that can be run again. MySQL commits each one, so a revision may stop half-way."""

from typing import Any

from alembic import op
from sqlalchemy import Column, Table, inspect


def create_table(name: str, *columns: Column[Any]) -> Table:
    return op.create_table(name, *columns, if_not_exists=True)


def add_column(table: str, column: Column[Any]) -> None:
    if column.name not in {one["name"] for one in inspect(op.get_bind()).get_columns(table)}:
        op.add_column(table, column)


def create_index(name: str, table: str, *columns: str) -> None:
    if not inspect(op.get_bind()).has_index(table, name):
        op.create_index(name, table, list(columns))
