"""What has happened across a tenant, without asking after each student."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field, TypeAdapter

from learntrace.client.base import ClientBase, checked_time
from learntrace.store import changes, states
from learntrace.store.transaction import Transaction
from learntrace.types.changes import Change, Due
from learntrace.types.errors import InvalidInputError
from learntrace.types.fields import Count, adapter, checked

MOST_AT_ONCE = 10_000
_LIMIT: TypeAdapter[int] = adapter(Annotated[Count, Field(ge=1, le=MOST_AT_ONCE)])
_CURSOR: TypeAdapter[int | None] = adapter(Annotated[int, Field(ge=0, lt=1 << 63)] | None)


class Listening(ClientBase):
    def changes(self, after: str | None = None, limit: int = 1000) -> list[Change]:
        """Who mastered or lost a skill, or got stuck or unstuck, oldest first.

        Keep the last one's `cursor`, and pass it as `after` the next time.
        """
        start, most = checked(_CURSOR, after, "after") or 0, checked(_LIMIT, limit, "limit")

        def read(transaction: Transaction, tenant: str) -> list[Change]:
            found = changes.read(transaction, tenant, start, most)
            if start and start < changes.serial(transaction, changes.EXPIRED, tenant):
                raise InvalidInputError(
                    f"after: changes are kept for {changes.KEPT_FOR.days} days, and some since "
                    "this one have expired. Catch up from `class_mastery`, and start without it."
                )
            return found

        return self._query(read)

    def due_students(
        self, *, at: datetime | None = None, after: Due | None = None, limit: int = 1000
    ) -> list[Due]:
        """Every student's skills that are due for review, now or by `at`; the longest due first.

        For the next page, pass the last one as `after`.
        """
        by = datetime.now(UTC) if at is None else checked_time(at, "at")
        most = checked(_LIMIT, limit, "limit")
        if not isinstance(after, Due | None):
            raise InvalidInputError("after: should be the last learntrace.Due of the page before")
        return self._query(lambda transaction, name: states.due(transaction, name, by, after, most))
