"""The part of an LRS that Moodle, Open edX and H5P need to send statements; and Caliper."""

import re
from typing import Annotated, Any
from uuid import UUID

import msgspec
from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response

from learntrace import Client
from learntrace.xapi.caliper import is_envelope
from learntrace.xapi.statements import is_voiding, unwrapped
from learntrace_consumer.http.guard import GuardedRoute, Recorder, require
from learntrace_consumer.http.tokens import Right

PREFIXES = "/xapi", "/xAPI"  # the second is Ralph's
VERSION_HEADER = "X-Experience-API-Version"
VERSION, NEXT_VERSION = "1.0.3", "2.0.0"
MAX_STATEMENTS = 10_000

_STATEMENT = {"type": "object", "required": ["actor", "verb", "object"]}
_ENVELOPE = {"type": "object", "required": ["sensor", "dataVersion", "data"]}
_STATEMENTS = {"anyOf": [_STATEMENT, {"type": "array", "items": _STATEMENT}]}


async def _known_version(
    request: Request,
    version: Annotated[str | None, Header(alias=VERSION_HEADER, examples=[VERSION])] = None,
) -> None:
    # Ralph forwards without the header. Only a store stamps statements with `stored`.
    if version is None and ("/xAPI/" in request.url.path or b'"stored"' in await request.body()):
        return
    if not re.fullmatch(r"[12]\.0(\.[0-9]+)?", version or ""):
        raise HTTPException(400, f"{VERSION_HEADER} should be 1.0.x or 2.0.x.")


async def _parsed_body(request: Request) -> Any:
    """Senders differ in the content type that they name, so it is not consulted."""
    try:
        return msgspec.json.decode(await request.body())
    except (msgspec.DecodeError, UnicodeError) as error:
        raise HTTPException(
            400, "The body should be JSON in UTF-8, without attachments."
        ) from error


def _documented_body(schema: object) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


Body = Annotated[Any, Depends(_parsed_body)]

public = APIRouter(tags=["xAPI"])
router = APIRouter(tags=["xAPI"], route_class=GuardedRoute, dependencies=[Depends(_known_version)])
caliper = APIRouter(tags=["Caliper"], route_class=GuardedRoute)


@public.get("/about")
async def about(request: Request) -> dict[str, list[str]]:
    # tincan, the client of Open edX, raises at a version that it does not know.
    is_old = request.headers.get(VERSION_HEADER, "").startswith("1.")
    return {"version": [VERSION] if is_old else [VERSION, NEXT_VERSION]}


@router.post("/statements", openapi_extra=_documented_body(_STATEMENTS))
def post_statements(request: Request, sdk: Recorder, body: Body) -> list[str]:
    """Gives an id for every statement, in order, skipped and repeated ones too."""
    return _record(request, sdk, body if isinstance(body, list) else [body])


@router.put("/statements", status_code=204, openapi_extra=_documented_body(_STATEMENT))
def put_statement(
    request: Request,
    sdk: Recorder,
    body: Body,
    statement_id: Annotated[UUID | None, Query(alias="statementId")] = None,
) -> None:
    statement = unwrapped(body)
    if not isinstance(statement, dict):
        raise HTTPException(400, "The body should be one statement.")
    if not (own_id := statement.get("id") or statement_id):
        raise HTTPException(400, "Give the statement an id, or give statementId.")
    if statement_id and str(own_id).lower() != str(statement_id):
        raise HTTPException(400, "The statement's id differs from statementId.")
    _record(request, sdk, [statement | {"id": str(own_id)}])


@router.get("/statements")
async def get_statements(_: Recorder) -> dict[str, Any]:
    """Always empty, since statements are not kept. Senders call it to test their settings."""
    return {"statements": [], "more": ""}


@caliper.post("/caliper", response_class=Response, openapi_extra=_documented_body(_ENVELOPE))
def post_envelope(sdk: Recorder, body: Body) -> None:
    """Takes the graded items in an envelope of Caliper 1.1 or 1.2."""
    if not is_envelope(body):
        raise HTTPException(400, "The body should be a Caliper envelope, with `sensor` and `data`.")
    if not re.search(r"/v1p[12]\b", str(body.get("dataVersion"))):
        raise HTTPException(422, "dataVersion should be that of Caliper 1.1 or 1.2.")
    if len(body["data"]) > MAX_STATEMENTS:
        raise HTTPException(413, f"Send at most {MAX_STATEMENTS} events at once.")
    sdk.record_caliper(body)


def _record(request: Request, sdk: Client, statements: list[Any]) -> list[str]:
    if len(statements) > MAX_STATEMENTS:
        raise HTTPException(413, f"Send at most {MAX_STATEMENTS} statements at once.")
    if any(map(is_voiding, statements)):
        require(request, Right.CHANGE)
    state = request.app.state
    receipts = sdk.record_xapi(statements, site=state.xapi_site, verbs=state.xapi_verbs)
    # Open edX never sends a batch again after a 409, so the rest of it is stored first.
    if taken := [one.statement_id for one in receipts if one.outcome == "conflict"]:
        raise HTTPException(
            409, f"Known with other content: {', '.join(taken[:20])}. Any others were stored."
        )
    return [receipt.statement_id for receipt in receipts]
