"""Lets objects prepare for a fork, so that hosts such as gunicorn and Celery need not."""

import os
from weakref import WeakSet


class ForkAware:
    def __init__(self) -> None:
        _living.add(self)

    def before_fork(self) -> None:
        """Runs in the parent."""

    def after_fork_in_parent(self) -> None:
        """Undoes `before_fork`."""

    def after_fork_in_child(self) -> None:
        """Drops threads, locks and connections, which belong to the parent."""


_living: WeakSet[ForkAware] = WeakSet()
_prepared: list[ForkAware] = []


def _before() -> None:
    for one in list(_living):
        one.before_fork()
        _prepared.append(one)


def _in_parent() -> None:
    while _prepared:
        _prepared.pop().after_fork_in_parent()


def _in_child() -> None:
    _prepared.clear()
    for one in list(_living):
        one.after_fork_in_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
