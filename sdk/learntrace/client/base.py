"""What the parts of the client share."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from pydantic import TypeAdapter

from learntrace.client.stores import Stores
from learntrace.engine.snapshot import Snapshot
from learntrace.store.transaction import Mode, Transaction
from learntrace.tutoring.verdict import MasteryRule
from learntrace.types import fields
from learntrace.types.errors import InvalidInputError
from learntrace.types.fields import IdLike, adapter, checked

_TENANT: TypeAdapter[str] = adapter(fields.Tenant)
_ID: TypeAdapter[str] = adapter(fields.Id)
_IDS: TypeAdapter[list[str]] = adapter(list[fields.Id])
_QUESTION_IDS: TypeAdapter[list[str]] = adapter(list[fields.QuestionId])
_TIME: TypeAdapter[datetime] = adapter(fields.Time)


def checked_tenant(value: IdLike) -> str:
    return checked(_TENANT, value, "tenant")


def checked_id(value: IdLike, name: str = "student_id") -> str:
    return checked(_ID, value, name)


def checked_time(value: datetime, name: str) -> datetime:
    return checked(_TIME, value, name)


def checked_ids(values: Iterable[IdLike], name: str) -> list[str]:
    return list(dict.fromkeys(checked(_IDS, values, name)))


def checked_question_ids(values: Iterable[IdLike], name: str) -> list[str]:
    return list(dict.fromkeys(checked(_QUESTION_IDS, values, name)))


def checked_rule[R](rule: R | None, kind: type[R], name: str = "rule") -> R:
    if rule is None:
        return kind()
    if not isinstance(rule, kind):
        raise InvalidInputError(f"{name}: should be a learntrace.{kind.__name__}")
    return rule


class ClientBase:
    def __init__(self, stores: Stores, tenant: str, mastery_rule: MasteryRule) -> None:
        self._stores = stores
        self.tenant = tenant
        self.mastery_rule = mastery_rule

    def _read[T](
        self, students: Sequence[str], use: Callable[[Snapshot], T], at: datetime | None = None
    ) -> T:
        when = None if at is None else checked_time(at, "at")

        def read(snapshot: Snapshot) -> T:
            if when:
                snapshot.move_to(when)
            return use(snapshot)

        return self._stores.read(self.tenant, students, read)

    def _query[T](self, read: Callable[[Transaction, str], T]) -> T:
        def work() -> T:
            with self._stores.tracer.transaction(Mode.READ) as transaction:
                return read(transaction, self.tenant)

        return self._stores.bounded(work)
