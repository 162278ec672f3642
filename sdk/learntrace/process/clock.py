"""The source of `recorded_at`."""

import os
import threading
from datetime import UTC, datetime, timedelta

TICK = timedelta(microseconds=1)
# A clock that steps back by more than this was wrong before. Times follow it, and stop rising.
MOST_HELD = timedelta(minutes=1)
# An answer this far ahead was timed by a better clock. From half an hour on, it is a wrong zone.
MOST_BEHIND = timedelta(minutes=20)

_lock = threading.Lock()
_latest = _latest_ahead = datetime.min.replace(tzinfo=UTC)


def now() -> datetime:
    """The time, strictly later than any that this process has been given before."""
    global _latest
    with _lock:
        time = datetime.now(UTC)
        _latest = _latest + TICK if time <= _latest < time + MOST_HELD else time
        return _latest


def stamp(occurred_at: datetime | None) -> datetime:
    """When an answer is recorded: now, unless that would be just before it occurred."""
    global _latest_ahead
    time = now()
    if occurred_at is None or occurred_at <= time or occurred_at > time + MOST_BEHIND:
        return time
    with _lock:
        rising = occurred_at <= _latest_ahead <= time + MOST_BEHIND
        _latest_ahead = _latest_ahead + TICK if rising else occurred_at.astimezone(UTC)
        return _latest_ahead


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )
