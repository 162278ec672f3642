"""The bundles in the database, and the line of models that rollbacks walk back."""

from datetime import UTC, datetime
from typing import NamedTuple

from learntrace.store import tables, tenants
from learntrace.store.transaction import Shape, Transaction

PART_BYTES = 1 << 20  # well under MySQL's packet limit, even when escaped


class ModelRow(NamedTuple):
    tenant: str
    model_id: str
    summary: str
    activated_at: datetime
    replaced: str | None


class _Part(NamedTuple):
    tenant: str
    model_id: str
    part: int
    content: bytes


MODELS = Shape(tables.models, ModelRow)
_PARTS = Shape(tables.model_parts, _Part)


def read_bundle(transaction: Transaction, tenant: str, model_id: str) -> bytes:
    return b"".join(part.content for part in sorted(transaction.get(_PARTS, tenant, [model_id])))


def activate(
    transaction: Transaction, tenant: str, model_id: str, bundle: bytes, summary: str
) -> None:
    for part, start in enumerate(range(0, len(bundle), PART_BYTES)):
        content = bundle[start : start + PART_BYTES]
        transaction.upsert(_PARTS, [_Part(tenant, model_id, part, content)])
    current = tenants.lock(transaction, tenant)
    if current.model_id == model_id:
        return
    # A model that returns leaves its old place in the line of rollbacks, or that loops.
    for earlier in transaction.get(MODELS, tenant, [model_id]):
        successors = tables.models.update().filter_by(tenant=tenant, replaced=model_id)
        transaction.execute(successors.values(replaced=earlier.replaced))
    row = ModelRow(tenant, model_id, summary, datetime.now(UTC), replaced=current.model_id)
    transaction.upsert(MODELS, [row])
    tenants.save(transaction, current._replace(model_id=model_id))
