"""What the parts of the client share."""

from collections.abc import Collection, Iterable

from pydantic import TypeAdapter

from learntrace.client.delivery import Link
from learntrace.engine.fold import Plan
from learntrace.engine.snapshot import View
from learntrace.tutoring.mastered import MasteryRule
from learntrace.types import fields
from learntrace.types.fields import IdLike, checked

_TENANT: TypeAdapter[str] = TypeAdapter(fields.Tenant)
_ID: TypeAdapter[str] = TypeAdapter(fields.Id)
_IDS: TypeAdapter[list[str]] = TypeAdapter(list[fields.Id])
_QUESTION_IDS: TypeAdapter[list[str]] = TypeAdapter(list[fields.QuestionId])


def checked_tenant(value: IdLike) -> str:
    return checked(_TENANT, value, "tenant")


def checked_id(value: IdLike, name: str = "student_id") -> str:
    return checked(_ID, value, name)


def checked_ids(values: Iterable[IdLike], name: str) -> list[str]:
    return list(dict.fromkeys(checked(_IDS, values, name)))


def checked_question_ids(values: Iterable[IdLike], name: str) -> list[str]:
    return list(dict.fromkeys(checked(_QUESTION_IDS, values, name)))


class ClientBase:
    def __init__(self, link: Link, tenant: str, mastery_rule: MasteryRule) -> None:
        self._link = link
        self.tenant = tenant
        self.mastery_rule = mastery_rule

    def _view(self, students: Collection[str], question_ids: Collection[str] = ()) -> View:
        return self._link.read(
            self.tenant, students, lambda _, plan: self._view_of(plan, question_ids)
        )

    def _view_of(self, plan: Plan, question_ids: Collection[str]) -> View:
        return View(plan.scope.model, plan.states, plan.look_up(question_ids))
