"""Refolds stale states while the worker has little else to do."""

import logging
import threading
import time
from collections.abc import Callable

from learntrace.engine.refold import all_tenants, refold_stale
from learntrace.engine.tracer import Tracer
from learntrace.store.tenants import Tenant
from learntrace.types.errors import LearntraceError
from learntrace_consumer.ops import metrics

logger = logging.getLogger("learntrace.consumer")

LOOK_EVERY_S = 2.0
# A restore or a stalled writer can leave stale states while the model and tags stay the same.
LOOK_AGAIN_S = 600.0
STUDENTS_AT_ONCE = 200


def refold_when_idle(tracer: Tracer, is_idle: Callable[[], bool], stop: threading.Event) -> None:
    # A write that began before a change may commit after it. So a tenant is done only when a
    # later pass finds nothing, and comes up again when its model or tags change.
    passed: set[Tenant] = set()
    done: dict[Tenant, float] = {}  # and when
    while not stop.wait(LOOK_EVERY_S):
        if not is_idle():
            continue
        try:
            current = set(all_tenants(tracer))
            recently = time.monotonic() - LOOK_AGAIN_S
            done = {one: at for one, at in done.items() if one in current and at > recently}
            for tenant in current - done.keys():
                found = 0
                for count in refold_stale(tracer, tenant.tenant, STUDENTS_AT_ONCE):
                    found += count
                    metrics.REFOLDS.inc(count)
                    while not is_idle() and not stop.wait(0.1):
                        pass
                    if stop.is_set():
                        return
                if tenant in passed and not found:
                    done[tenant] = time.monotonic()
            passed = current
        except LearntraceError as error:
            logger.warning("Refolding has paused. %s", error)
