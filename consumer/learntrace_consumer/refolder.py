"""Refolds stale states while the worker has little else to do."""

import logging
import threading
from collections.abc import Callable

from learntrace import upkeep
from learntrace.errors import LearntraceError
from learntrace.store.tenants import Tenant
from learntrace.tracer import Tracer
from learntrace_consumer import metrics

logger = logging.getLogger("learntrace.consumer")

LOOK_EVERY_S = 2.0
STUDENTS_AT_ONCE = 200


def refold_when_idle(tracer: Tracer, is_idle: Callable[[], bool], stop: threading.Event) -> None:
    # A write that began before a change may commit after it. So a tenant is done only when a
    # later pass finds nothing, and comes up again when its model or tags change.
    passed: set[Tenant] = set()
    done: set[Tenant] = set()
    while not stop.wait(LOOK_EVERY_S):
        if not is_idle():
            continue
        try:
            current = set(upkeep.all_tenants(tracer))
            done &= current
            for tenant in current - done:
                found = 0
                for count in upkeep.refold_stale(tracer, tenant.name, STUDENTS_AT_ONCE):
                    found += count
                    metrics.REFOLDS.inc(count)
                    while not is_idle() and not stop.wait(0.1):
                        pass
                    if stop.is_set():
                        return
                if tenant in passed and not found:
                    done.add(tenant)
            passed = current
        except LearntraceError as error:
            logger.warning("Refolding has paused. %s", error)
