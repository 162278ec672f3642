"""The routes that repair and remove. With `dry_run`, each only counts what it would change."""

from fastapi import APIRouter
from pydantic import BaseModel, StrictBool

from learntrace import InvalidInputError, Repair
from learntrace.types import fields
from learntrace_consumer.http.guard import Administrator, GuardedRoute

router = APIRouter(prefix="/v1", tags=["repairs"], route_class=GuardedRoute)


class _Request(BaseModel, extra="forbid"):
    dry_run: StrictBool = False


class NewKey(_Request):
    question_id: fields.QuestionId
    key: fields.Id | None = None
    void: StrictBool = False
    undo: StrictBool = False


class Merge(_Request):
    student_id: fields.Id
    into: fields.Id


class Rename(_Request):
    skill: fields.Id
    to: fields.Id


class Inactivity(_Request):
    since: fields.Time


class Deletion(_Request):
    tenant: fields.Tenant


@router.post("/regrade-question")
def regrade_question(sdk: Administrator, request: NewKey) -> Repair:
    """Give one of `key`, `void` and `undo`."""
    return sdk.regrade_question(**dict(request))


@router.post("/merge-students")
def merge_students(sdk: Administrator, request: Merge) -> Repair:
    return sdk.merge_students(**dict(request))


@router.post("/rename-skill")
def rename_skill(sdk: Administrator, request: Rename) -> Repair:
    return sdk.rename_skill(**dict(request))


@router.post("/erase-inactive")
def erase_inactive(sdk: Administrator, request: Inactivity) -> Repair:
    return sdk.erase_inactive(**dict(request))


@router.post("/delete-tenant")
def delete_tenant(sdk: Administrator, request: Deletion) -> Repair:
    """The body names the tenant again, as a confirmation."""
    if request.tenant != sdk.tenant:
        raise InvalidInputError("tenant: should be the one that this request is made for")
    return sdk.delete_tenant(dry_run=request.dry_run)
