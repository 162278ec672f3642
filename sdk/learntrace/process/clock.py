"""The source of `recorded_at`."""

import os
import threading
from datetime import UTC, datetime, timedelta

_TICK = timedelta(microseconds=1)
_lock = threading.Lock()
_latest = datetime.min.replace(tzinfo=UTC)


def now() -> datetime:
    """The time, strictly later than any that this process has been given before."""
    global _latest
    with _lock:
        time = datetime.now(UTC)
        _latest = time if time > _latest else _latest + _TICK
        return _latest


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )
