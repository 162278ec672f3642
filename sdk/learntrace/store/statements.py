"""Which student each xAPI statement was about, and whether it is voided."""

from collections.abc import Mapping
from typing import NamedTuple

from learntrace.store import tables
from learntrace.store.transaction import Shape, Transaction


class Statement(NamedTuple):
    tenant: str
    statement_id: str
    student_id: str | None
    digest: str | None
    voided: bool


_STATEMENTS = Shape(tables.statements, Statement)


def merge(
    transaction: Transaction, tenant: str, news: Mapping[str, Statement]
) -> dict[str, Statement]:
    """Adds what `news` tell to their rows, and locks those. The first answer keeps its id."""
    keys = sorted(news)  # one order of locking for all writers
    transaction.insert_missing(_STATEMENTS, [news[key] for key in keys])
    merged, changed = {}, []
    for stored in transaction.get(_STATEMENTS, tenant, keys, lock=True):
        new = news[stored.statement_id]
        both = (stored if stored.digest else new)._replace(voided=bool(stored.voided or new.voided))
        merged[stored.statement_id] = both
        if both != stored:
            changed.append(both)
    transaction.upsert(_STATEMENTS, changed)
    return merged
