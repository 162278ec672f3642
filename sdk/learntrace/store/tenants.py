"""What a tenant's states must be folded with: its active model and the version of its tags."""

import json
import secrets
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import select

from learntrace.store.tables import tenants
from learntrace.store.transaction import Shape, Transaction


class Tenant(NamedTuple):
    tenant: str
    model_id: str | None = None  # None: the starter
    tags_version: int = 0
    renamed: str | None = None
    merged_at: datetime | None = None
    deleted_at: datetime | None = None
    catalog_stamp: int | None = None

    @property
    def new_names(self) -> Mapping[str, str]:
        """Of the skills that were renamed."""
        names: dict[str, str] = _parse(self.renamed or "{}")
        return names

    def present(self, skills: Iterable[str]) -> tuple[str, ...]:
        """The skills under the names that they have now."""
        names = self.new_names
        return tuple(sorted({names.get(skill, skill) for skill in skills}))


_parse = lru_cache(maxsize=2000)(json.loads)
_TENANTS = Shape(tenants, Tenant)


def find(transaction: Transaction, name: str) -> Tenant | None:
    return next(iter(transaction.get(_TENANTS, name)), None)


def find_all(transaction: Transaction, names: Collection[str]) -> list[Tenant]:
    """It adds the missing ones. One that another writer has added meanwhile is a conflict."""
    found = transaction.together(find, [[name] for name in names])
    rows = [row or Tenant(name) for name, row in zip(names, found, strict=True)]
    if None in found:
        transaction.insert(_TENANTS, [row for row, old in zip(rows, found, strict=True) if not old])
    return rows


def lock(transaction: Transaction, name: str) -> Tenant:
    """Waits for other changes to the tenant's catalog or model, and holds off later ones."""
    transaction.insert_missing(_TENANTS, [Tenant(name)])
    return transaction.get(_TENANTS, name, lock=True)[0]


def save(transaction: Transaction, tenant: Tenant) -> None:
    transaction.upsert(_TENANTS, [tenant._replace(catalog_stamp=secrets.randbits(63))])


def read_all(transaction: Transaction) -> list[Tenant]:
    return _TENANTS.named(transaction.execute(select(*_TENANTS.columns).order_by(tenants.c.tenant)))
