"""What the parts of the client share."""

from collections.abc import Iterable

from pydantic import TypeAdapter

from learntrace.client.stores import Stores
from learntrace.tutoring.mastered import MasteryRule
from learntrace.types import fields
from learntrace.types.fields import IdLike, adapter, checked

_TENANT: TypeAdapter[str] = adapter(fields.Tenant)
_ID: TypeAdapter[str] = adapter(fields.Id)
_IDS: TypeAdapter[list[str]] = adapter(list[fields.Id])
_QUESTION_IDS: TypeAdapter[list[str]] = adapter(list[fields.QuestionId])


def checked_tenant(value: IdLike) -> str:
    return checked(_TENANT, value, "tenant")


def checked_id(value: IdLike, name: str = "student_id") -> str:
    return checked(_ID, value, name)


def checked_ids(values: Iterable[IdLike], name: str) -> list[str]:
    return list(dict.fromkeys(checked(_IDS, values, name)))


def checked_question_ids(values: Iterable[IdLike], name: str) -> list[str]:
    return list(dict.fromkeys(checked(_QUESTION_IDS, values, name)))


class ClientBase:
    def __init__(self, stores: Stores, tenant: str, mastery_rule: MasteryRule) -> None:
        self._stores = stores
        self.tenant = tenant
        self.mastery_rule = mastery_rule
