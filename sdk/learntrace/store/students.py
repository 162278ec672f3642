"""Students across the tables: who there is, and all the rows that are about one."""

import json
from base64 import b64encode
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import select

from learntrace.store import tables
from learntrace.store.transaction import Transaction

_TABLES = [table for table in tables.metadata.sorted_tables if "student_id" in table.c]


def export(
    transaction: Transaction, tenant: str, ids: Sequence[str]
) -> dict[str, list[dict[str, Any]]]:
    found = {}
    for table in _TABLES:
        order = [table.c.recorded_at] if "recorded_at" in table.c else table.primary_key
        query = (
            select(table)
            .where(table.c.tenant == tenant, table.c.student_id.in_(ids))
            .order_by(*order)
        )
        found[table.name.removeprefix("learntrace_")] = [*map(as_json, transaction.execute(query))]
    return found


def as_json(row: Any) -> dict[str, Any]:
    return {name: _plain(name, value) for name, value in row._asdict().items()}


def next_page(transaction: Transaction, tenant: str, after: str, most: int) -> list[str]:
    """Looks in every table, to find a log without a state as well as a state without a log."""
    found: set[str] = set()
    for table in (tables.responses, tables.student_states, tables.mastery):
        student = table.c.student_id
        query = select(student).where(table.c.tenant == tenant, student > after).distinct()
        found.update(transaction.execute(query.order_by(student).limit(most)).scalars())
    return sorted(found)[:most]


def tenants_naming(transaction: Transaction, student: str) -> set[str]:
    """These tables may name a tenant that has never had an answer applied."""
    queries = (
        select(table.c.tenant).filter_by(student_id=student).distinct()
        for table in (tables.rejects, tables.statements)
    )
    return {tenant for query in queries for tenant in transaction.execute(query).scalars()}


def _plain(column: str, value: object) -> object:
    if column == "context" and isinstance(value, str):
        return json.loads(value)
    if isinstance(value, bytes):
        return b64encode(value).decode()
    return value.isoformat() if isinstance(value, datetime) else value
