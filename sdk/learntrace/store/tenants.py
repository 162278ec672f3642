"""What a tenant's states must be folded with: its active model and the version of its tags."""

from typing import NamedTuple

from sqlalchemy import select

from learntrace.store.tables import tenants
from learntrace.store.transaction import Shape, Transaction


class Tenant(NamedTuple):
    tenant: str
    model_id: str | None = None  # None: the starter
    tags_version: int = 0


_TENANTS = Shape(tenants, Tenant)


def find(transaction: Transaction, name: str) -> Tenant | None:
    return next(iter(transaction.get(_TENANTS, name)), None)


def add(transaction: Transaction, new: list[Tenant]) -> None:
    """It is a conflict if another writer has added one meanwhile."""
    transaction.insert(_TENANTS, new)


def lock(transaction: Transaction, name: str) -> Tenant:
    """Waits for other changes to the tenant's catalog or model, and holds off later ones."""
    transaction.insert_missing(_TENANTS, [Tenant(name)])
    return transaction.get(_TENANTS, name, lock=True)[0]


def save(transaction: Transaction, tenant: Tenant) -> None:
    transaction.upsert(_TENANTS, [tenant])


def read_all(transaction: Transaction) -> list[Tenant]:
    return _TENANTS.named(transaction.execute(select(*_TENANTS.columns).order_by(tenants.c.tenant)))
