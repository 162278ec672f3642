"""Refolds states beside the worker's batches, so that none waits for them."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from queue import Queue, ShutDown

from learntrace.engine.refold import all_tenants, refold_stale
from learntrace.engine.tracer import Tracer
from learntrace.store.tenants import Tenant
from learntrace.types.errors import BundleError, LearntraceError
from learntrace_consumer.ops import metrics

logger = logging.getLogger("learntrace.consumer")

LOOK_EVERY_S = 2.0
# A restore or a stalled writer can leave stale states while the model and tags stay the same.
LOOK_AGAIN_S = 600.0
STUDENTS_AT_ONCE = 200


class Refolder:
    """One thread takes the long logs that batches defer, and another looks for stale states."""

    def __init__(self, tracer: Tracer, is_idle: Callable[[], bool], stop: threading.Event) -> None:
        self._tracer, self._is_idle, self._stop = tracer, is_idle, stop
        self._deferred: Queue[tuple[str, str]] = Queue()
        self._threads = [
            threading.Thread(target=work, name="learntrace-refold", daemon=True)
            for work in (self._refold_deferred, self._refold_stale)
        ]
        for thread in self._threads:
            thread.start()

    def defer(self, students: Iterable[tuple[str, str]]) -> None:
        for tenant_and_student in students:
            self._deferred.put(tenant_and_student)

    def close(self, *, finish: bool) -> None:
        """What is left stays marked, for the next worker."""
        self._deferred.shutdown(immediate=not finish)
        for thread in self._threads:
            thread.join(None if finish else 5)

    def _refold_deferred(self) -> None:
        with suppress(ShutDown):
            while True:
                with _logged():
                    self._tracer.refold_long(*self._deferred.get())

    def _refold_stale(self) -> None:
        # A write that began before a change may commit after it. So a tenant is done only when a
        # later pass finds nothing, and comes up again when its model or tags change.
        passed: set[Tenant] = set()
        done: dict[Tenant, float] = {}  # and when
        while not self._stop.wait(LOOK_EVERY_S):
            if not self._is_idle():
                continue
            with _logged():
                current = set(all_tenants(self._tracer))
                recently = time.monotonic() - LOOK_AGAIN_S
                done = {one: at for one, at in done.items() if one in current and at > recently}
                for tenant in current - done.keys():
                    if not self._pass_over(tenant.tenant) and tenant in passed:
                        done[tenant] = time.monotonic()
                passed = current

    def _pass_over(self, tenant: str) -> int:
        found = 0
        with suppress(BundleError):  # it has been logged, and there is nothing to refold to
            pages = refold_stale(self._tracer, tenant, STUDENTS_AT_ONCE)
            while not self._stop.is_set() and (count := next(pages, None)) is not None:
                found += count
                metrics.REFOLDS.inc(count)
                while not self._is_idle() and not self._stop.wait(0.1):
                    pass
        return found


@contextmanager
def _logged() -> Iterator[None]:
    try:
        yield
    except LearntraceError as error:
        logger.warning("Refolding has paused. %s", error)
