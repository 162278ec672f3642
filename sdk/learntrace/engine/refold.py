"""Brings stored states up to the active model and the current tags."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta

from learntrace.engine.fold import retagged
from learntrace.engine.tracer import Tracer
from learntrace.store import states, tenants
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import Mode
from learntrace.types.errors import InvalidInputError

RECENTLY = timedelta(days=1), timedelta(days=14)
LABELS_AT_ONCE = 5000


def all_tenants(tracer: Tracer) -> list[Tenant]:
    with tracer.transaction(Mode.SCAN) as transaction:
        return tenants.read_all(transaction)


def tenant_names(tracer: Tracer, only: str | None) -> list[str]:
    names = [row.tenant for row in all_tenants(tracer)]
    if only is not None and only not in names:
        raise InvalidInputError(f"tenant: the database has nothing under {only!r}")
    return names if only is None else [only]


def refold_stale(
    tracer: Tracer,
    tenant: str,
    is_ours: Callable[[str], bool] = bool,
    *,
    check_tags: bool = True,
) -> Iterator[int]:
    """Refolds the states of another model, or of answers that were retagged since.

    Recently active students come first. It yields how many, after each transaction.
    """
    now = datetime.now(UTC)
    for since in (*(now - period for period in RECENTLY), None):
        after = ""
        while True:
            with tracer.transaction(Mode.READ) as transaction:
                scope = tracer.scope(transaction, tenant)
                labels = states.read_labels(transaction, tenant, after, LABELS_AT_ONCE, since)
                ours = [label for label in labels if is_ours(label.student_id)]
                stale = {one.student_id for one in ours if one.model_id != scope.label}
                others = {id_: version for id_, _, version in ours if id_ not in stale}
                stale |= retagged(scope, others) if check_tags else set()
            if not labels:
                break
            after = labels[-1].student_id
            yield from tracer.refolding(tenant, stale) if stale else [0]
