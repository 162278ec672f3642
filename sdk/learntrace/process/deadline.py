"""A limit on waiting that holds whatever the driver and its settings."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any

from learntrace.process.forks import ForkAware

IDLE_THREAD_S = 60


class Deadlines(ForkAware):
    """Runs work on daemon threads. The standard pool's would hold up the host's exit."""

    def __init__(self) -> None:
        self.after_fork_in_child()
        super().__init__()

    def run[T](self, work: Callable[[], T], seconds: float) -> T:
        """Raises TimeoutError after `seconds`, leaving `work` to finish or fail by itself."""
        future: Future[T] = Future()
        self._jobs.put((work, future))
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="learntrace-sql", daemon=True).start()
        return future.result(seconds)

    def after_fork_in_child(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._idle = threading.Semaphore(0)

    def _serve(self) -> None:
        while True:
            try:
                work, future = self._jobs.get(timeout=IDLE_THREAD_S)
            except Empty:
                if self._idle.acquire(blocking=False):
                    return
                continue
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)
            del work, future
            self._idle.release()
