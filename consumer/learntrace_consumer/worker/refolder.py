"""Refolds states beside the worker's batches, so that none waits for them."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from math import inf
from queue import Queue, ShutDown
from typing import NamedTuple
from zlib import crc32

from learntrace.engine.refold import all_tenants, refold_stale
from learntrace.engine.tracer import Tracer
from learntrace.store.tenants import Tenant
from learntrace.types.errors import BundleError, LearntraceError
from learntrace_consumer.ops import metrics

logger = logging.getLogger("learntrace.consumer")

LOOK_EVERY_S = 2.0
# A restore or a stalled writer can leave stale states while the model and tags stay the same.
LOOK_AGAIN_S = 600.0


class Share(NamedTuple):
    """Of the students to refold. The group's workers have them all between them."""

    partitions: tuple[int, ...]
    of: int

    def has(self, student: str) -> bool:
        return crc32(student.encode()) % self.of in self.partitions


class Refolder:
    """One thread takes the long logs that batches defer, and another looks for stale states."""

    def __init__(
        self, tracer: Tracer, share: Callable[[], Share | None], stop: threading.Event
    ) -> None:
        """`share` gives None while the worker is busy."""
        self._tracer, self._share, self._stop = tracer, share, stop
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
                waiting = [self._deferred.get() for _ in range(self._deferred.qsize() or 1)]
                with _logged():
                    self._tracer.refold_long(waiting)

    def _refold_stale(self) -> None:
        # A write that began before a change may commit after it. So a tenant is done only when a
        # later pass finds nothing, and comes up again when its model or tags change.
        passed: set[tuple[Tenant, Share]] = set()
        done: dict[tuple[Tenant, Share], float] = {}  # and when
        while not self._stop.wait(LOOK_EVERY_S):
            if not (share := self._share()):
                continue
            with _logged():
                rows = all_tenants(self._tracer)
                current = {(row._replace(catalog_stamp=None), share) for row in rows}
                done = {job: at for job, at in done.items() if job in current}
                for job in current:
                    if done.get(job, -inf) < time.monotonic() - LOOK_AGAIN_S:
                        # Checking tags reads the log, so it is not repeated.
                        found = self._pass_over(job[0].tenant, share, job not in done)
                        if not found and job in passed:
                            done[job] = time.monotonic()
                passed = current

    def _pass_over(self, tenant: str, share: Share, check_tags: bool) -> int:
        found = 0
        with suppress(BundleError):  # it has been logged, and there is nothing to refold to
            pages = refold_stale(self._tracer, tenant, share.has, check_tags=check_tags)
            while not self._stop.is_set() and (count := next(pages, None)) is not None:
                found += count
                metrics.REFOLDS.inc(count)
                while not self._share() and not self._stop.wait(0.1):
                    pass
        return found


@contextmanager
def _logged() -> Iterator[None]:
    try:
        yield
    except LearntraceError as error:
        logger.warning("Refolding has paused. %s", error)
