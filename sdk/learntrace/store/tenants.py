"""What a tenant's states must be folded with: its active model and the version of its tags."""

from typing import NamedTuple

from sqlalchemy import select

from learntrace.store.tables import tenants
from learntrace.store.transaction import Lookup, Transaction

_TENANT = Lookup(tenants, ("model_id", "tags_version"))


class Tenant(NamedTuple):
    name: str
    model_id: str | None = None  # None: the starter
    tags_version: int = 0


def find(transaction: Transaction, name: str) -> Tenant | None:
    rows = transaction.get(_TENANT, name)
    return Tenant(name, *rows[0]) if rows else None


def create(transaction: Transaction, name: str) -> None:
    transaction.insert_missing(tenants, [Tenant(name)])


def lock(transaction: Transaction, name: str) -> Tenant:
    """Waits for other changes to the tenant's catalog or model, and holds off later ones."""
    create(transaction, name)
    return Tenant(name, *transaction.get(_TENANT, name, lock=True)[0])


def save(transaction: Transaction, tenant: Tenant) -> None:
    transaction.upsert(tenants, [tenant])


def read_all(transaction: Transaction) -> list[Tenant]:
    return [Tenant(*row) for row in transaction.execute(select(tenants).order_by(tenants.c.tenant))]
