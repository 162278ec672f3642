"""Several workers from one command. If one fails, all stop, so that a supervisor sees it."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import wait


def run_all(work: Callable[[int], None], count: int) -> bool:
    """Calls `work` with each number, in a process of its own. Returns whether all went well."""
    spawn = multiprocessing.get_context("spawn")
    children = [spawn.Process(target=_child, args=(work, number)) for number in range(count)]

    def stop(*_: object) -> None:
        for child in children:
            child.terminate()

    for child in children:
        child.start()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    has_failed = False
    while running := [child.sentinel for child in children if child.is_alive()]:
        if not has_failed and (has_failed := any(child.exitcode for child in children)):
            stop()
        wait(running)
    return not any(child.exitcode for child in children)


def _child(work: Callable[[int], None], number: int) -> None:
    def stop_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)  # or Ctrl+C would arrive twice, and the second does not wait
    threading.Thread(target=stop_with_parent, daemon=True).start()
    work(number)
