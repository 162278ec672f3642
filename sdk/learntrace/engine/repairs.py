"""Before the three stages of `apply`: events about a whole tenant, and what they have left."""

from collections.abc import Sequence

from learntrace.engine import ledger, merging
from learntrace.engine.dedupe import Applied
from learntrace.engine.model_cache import Models
from learntrace.model.vocabulary import Vocabulary
from learntrace.store import catalog, deletion, journal, merges, schema, states, tenants
from learntrace.store.catalog import Key
from learntrace.store.erasures import Erasures, blocks
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import Transaction
from learntrace.types.changes import Cause
from learntrace.types.events import (
    DeletionEvent,
    EditEvent,
    KeyEvent,
    MergeEvent,
    RenameEvent,
    RepairEvent,
    StudentEvent,
    VoidEvent,
)
from learntrace.types.results import Outcome


def repair(
    transaction: Transaction, models: Models, erasures: Erasures, event: RepairEvent
) -> list[str]:
    """Carries it out, unless that has been done. Returns the students to refold at once."""
    tenant = tenants.lock(transaction, event.tenant)
    is_edit = isinstance(event, EditEvent)
    if blocks(tenant.deleted_at, event.recorded_at):
        return []
    if not journal.add(transaction, event, missing=is_edit) or is_edit:
        return []
    schema.refuse_older_clients(transaction)
    match event:
        case KeyEvent():
            key = Key(event.key, event.void, event.recorded_at)
            catalog.set_key(transaction, tenant, event.question_id, key)
        case RenameEvent() if event.skill not in (*tenant.new_names, event.to):
            vocabulary = models.of(transaction, tenant, or_starter=True).vocabulary
            tagged = questions_on(transaction, tenant.tenant, vocabulary, event.skill)
            catalog.rename_skill(transaction, tenant, event.skill, new_name(tenant, event), tagged)
        case MergeEvent():
            return merging.merge(transaction, tenant, erasures, event)
        case DeletionEvent():
            left = deletion.delete(transaction, tenant.tenant, event.recorded_at)
            states.void(transaction, tenant.tenant, left, Cause.REFOLD)
            emptied = Tenant(tenant.tenant, None, tenant.tags_version, deleted_at=event.recorded_at)
            tenants.save(transaction, emptied)
            return left
    return []


def new_name(tenant: Tenant, event: RenameEvent) -> str:
    """A name that was given up stands for its successor, unless that is taking it back."""
    (name,) = tenant.present([event.to])
    return event.to if name == event.skill else name


def questions_on(
    transaction: Transaction, tenant: str, vocabulary: Vocabulary, skill: str
) -> list[str]:
    entries = catalog.followed(
        transaction, tenant, catalog.read_entries(transaction, tenant, None)
    ).items()
    return [id_ for id_, entry in entries if skill in vocabulary.look_up(id_, entry.skills).skills]


def prepare(
    transaction: Transaction,
    tenant: Tenant,
    erasures: Erasures,
    events: Sequence[StudentEvent | VoidEvent],
    counts: Applied,
    *,
    live: bool,
) -> list[StudentEvent]:
    """The events that outlive their tenant's deletion, each under its student's present id."""
    if tenant.deleted_at and live:
        gone = [event for event in events if event.recorded_at <= tenant.deleted_at]
        events = [event for event in events if event.recorded_at > tenant.deleted_at]
        counts.outcomes |= dict.fromkeys(map(id, gone), Outcome.ERASED)
        counts.erased += len(gone)
    settled = ledger.settle(transaction, erasures, events, counts)
    if tenant.merged_at:
        groups = merges.groups(transaction, tenant.tenant, {one.student_id for one in settled})
        settled = merging.forward(transaction, tenant.tenant, settled, groups, counts)
        merging.forget(transaction, settled, groups)
    return settled
