"""A tenant's whole catalog, kept between reads for as long as the database's is the same."""

import time
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from learntrace.model.runtime import Model
from learntrace.model.vocabulary import Vocabulary
from learntrace.store import catalog
from learntrace.store.catalog import Entry
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import Transaction
from learntrace.tutoring.pool import Pool

MOST_QUESTIONS = 500_000  # kept, of all tenants together
POOLS = 4  # kept for each
# Version 0.1 retires a question without drawing a new stamp.
LASTS_S = 60


def pool_of(ids: Iterable[str], entries: Mapping[str, Entry], known: Vocabulary) -> Pool:
    tags = {
        entry.same_as or id_: entry.skills or known.look_up(entry.same_as or id_, ()).skills
        for id_ in ids
        if not (entry := entries.get(id_) or Entry()).retired
    }
    return Pool(tags, known.question_rows)


class Bank(NamedTuple):
    version: object
    entries: dict[str, Entry]
    unregistered: list[str]
    pool: Callable[[tuple[str, ...] | None], Pool]  # of these candidates, or of all


class Banks:
    def __init__(self) -> None:
        self._kept: dict[str, Bank] = {}

    def of(self, transaction: Transaction, tenant: Tenant, model: Model) -> Bank:
        """An edit draws a new stamp for the tenant's row. Events can only add questions."""
        name = tenant.tenant
        version = tenant, catalog.size(transaction, name), model.id, time.monotonic() // LASTS_S
        if (bank := self._kept.get(name)) and bank.version == version:
            return bank
        entries = catalog.followed(transaction, name, catalog.read_entries(transaction, name, None))
        unregistered = [id_ for id_, entry in entries.items() if not entry.registered]
        pool = lru_cache(POOLS)(lambda ids: pool_of(ids or entries, entries, model.vocabulary))
        bank = Bank(version, entries, unregistered, pool)
        if sum(len(one.entries) for one in list(self._kept.values())) > MOST_QUESTIONS:
            self._kept = {}
        self._kept[name] = bank
        return bank
