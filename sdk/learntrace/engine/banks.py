"""A tenant's whole catalog, kept between reads for as long as the database's is the same."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from learntrace.model.runtime import Model
from learntrace.model.vocabulary import Vocabulary, question_key
from learntrace.store import catalog
from learntrace.store.catalog import Entry, Tags
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import Transaction

MOST_QUESTIONS = 500_000  # kept, of all tenants together
# Version 0.1 retires a question without drawing a new stamp.
LASTS_S = 60


class Pool:
    """The questions that a lesson may ask, in an order that does not depend on the caller's."""

    def __init__(self, ids: Iterable[str], entries: Mapping[str, Entry], known: Vocabulary) -> None:
        by_tags = defaultdict(list)
        for id_ in sorted({entries[id_].same_as or id_ for id_ in ids}):
            if not (entry := entries[id_]).retired:
                by_tags[entry.skills or known.look_up(id_, ()).skills].append(id_)
        self.by_tags: Mapping[Tags, list[str]] = dict(by_tags)

    @cached_property
    def by_key(self) -> Mapping[int, list[tuple[Tags, str]]]:
        found = defaultdict(list)
        for tags, question_ids in self.by_tags.items():
            for id_ in question_ids:
                found[question_key(id_)].append((tags, id_))
        return dict(found)


class Bank(NamedTuple):
    version: object
    entries: dict[str, Entry]
    unregistered: list[str]
    pool: Pool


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
        bank = Bank(version, entries, unregistered, Pool(entries, entries, model.vocabulary))
        if sum(len(one.entries) for one in list(self._kept.values())) > MOST_QUESTIONS:
            self._kept = {}
        self._kept[name] = bank
        return bank
