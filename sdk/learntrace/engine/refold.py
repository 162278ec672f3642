"""Brings stored states up to the active model and the current tags."""

from collections.abc import Iterator

from learntrace.engine.tracer import Tracer
from learntrace.store import states, tenants
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import Mode
from learntrace.types.errors import InvalidInputError


def all_tenants(tracer: Tracer) -> list[Tenant]:
    with tracer.transaction(Mode.SCAN) as transaction:
        return tenants.read_all(transaction)


def tenant_names(tracer: Tracer, only: str | None) -> list[str]:
    names = [row.tenant for row in all_tenants(tracer)]
    if only is not None and only not in names:
        raise InvalidInputError(f"tenant: the database has nothing under {only!r}")
    return names if only is None else [only]


def refold_stale(tracer: Tracer, tenant: str, page: int = 1000) -> Iterator[int]:
    """Refolds the states of another model or older tags. Yields how many after each page."""
    after = ""
    while True:
        with tracer.transaction(Mode.READ) as transaction:
            scope = tracer.scope(transaction, tenant)
            labels = states.read_labels(transaction, tenant, after, page)
        if not labels:
            return
        stale = [
            label.student_id
            for label in labels
            if label.model_id != scope.label or label.tags_version < scope.tags_version
        ]
        if stale:
            tracer.refold(tenant, stale)
        after = labels[-1].student_id
        yield len(stale)
