"""Puts the routes together, and turns errors into answers."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import product

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from learntrace import Client, InvalidInputError, LearntraceError, OutcomeUnknownError
from learntrace.client.classroom import Classroom
from learntrace.types.fields import explain
from learntrace_consumer.http import repairs, routes, xapi
from learntrace_consumer.http.guard import MAX_REQUESTS
from learntrace_consumer.http.sign_in import behind_tokens
from learntrace_consumer.http.tokens import Token
from learntrace_consumer.lti.app import lti_tool
from learntrace_consumer.lti.gradebooks import keep_sending
from learntrace_consumer.lti.registry import Registry

logger = logging.getLogger("learntrace.http")

_SENDERS_FAULTS = {
    400: "its version header or its body is wrong; see `learntrace senders`",
    401: "its token is missing or wrong",
    403: "its token may not do this",
    404: "the endpoint is /xapi, or /caliper",
}


class Problem(BaseModel):
    detail: str
    event_ids: list[str] | None = None


def create_app(
    sdk: Client,
    tokens: Sequence[Token],
    *,
    origins: Sequence[str] = (),
    xapi_site: str | None = None,
    xapi_verbs: Sequence[str] = (),
) -> FastAPI:
    """`origins` are the web pages that may call from a browser."""
    registry = Registry(Classroom(sdk).tracer)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        sending = asyncio.create_task(keep_sending(sdk, registry))
        yield
        sending.cancel()

    app = FastAPI(
        lifespan=lifespan,
        title="learntrace",
        version=version("learntrace"),
        docs_url=None,  # these two pages load their scripts from a third party
        redoc_url=None,
        responses={
            "4XX": {"model": Problem, "description": "Sending the same again will not help."},
            503: {"model": Problem, "description": "Send it again, with any `event_ids` given."},
        },
    )
    app.state.sdk, app.state.tokens = sdk, tokens
    app.state.places = asyncio.Semaphore(MAX_REQUESTS)
    app.state.xapi_site, app.state.xapi_verbs = xapi_site, xapi_verbs
    for router in (routes.public, routes.router, repairs.router, xapi.caliper):
        app.include_router(router)
    for prefix, router in product(xapi.PREFIXES, (xapi.public, xapi.router)):
        app.include_router(router, prefix=prefix, include_in_schema=prefix.islower())
    app.mount("/dashboard", behind_tokens(sdk, tokens))
    app.mount("/lti", lti_tool(sdk, registry))
    app.add_route("/", lambda _: RedirectResponse("./dashboard/"), include_in_schema=False)
    app.exception_handler(RequestValidationError)(_malformed)
    app.exception_handler(LearntraceError)(_failed)
    if origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST", "PUT"],
            allow_headers=["Authorization", xapi.VERSION_HEADER],
            expose_headers=[xapi.VERSION_HEADER],
        )
    app.add_middleware(_ForSenders)
    return app


async def _malformed(_: Request, error: RequestValidationError) -> JSONResponse:
    return _refusal(explain(error.errors()))


async def _failed(_: Request, error: LearntraceError) -> JSONResponse:
    if isinstance(error, InvalidInputError):
        return _refusal(str(error))
    # The message names the database's host, which is no business of the caller's.
    logger.error("%s", error)
    problem = Problem(
        detail="The store is unavailable. It is safe to send the same again with the same ids.",
        event_ids=list(error.event_ids) if isinstance(error, OutcomeUnknownError) else None,
    )
    return JSONResponse(problem.model_dump(exclude_none=True), 503, {"Retry-After": "5"})


def _refusal(detail: str) -> JSONResponse:
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, 400)


class _ForSenders:
    """Gives every xAPI reply its headers, and logs why a sender is turned away."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._quiet_until: dict[int, float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_on(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._log(message["status"], path)
                if "/xapi/" in path:
                    is_new = Headers(scope=scope).get(xapi.VERSION_HEADER, "").startswith("2.0")
                    headers = MutableHeaders(scope=message)
                    headers[xapi.VERSION_HEADER] = xapi.NEXT_VERSION if is_new else xapi.VERSION
                    headers["X-Experience-API-Consistent-Through"] = datetime.now(UTC).isoformat()
            await send(message)

        path = scope.get("path", "").lower()
        is_senders = not path.startswith("/lti/") and any(
            word in path for word in ("xapi", "statements", "caliper")
        )
        await self._app(scope, receive, send_on if is_senders else send)

    def _log(self, status: int, path: str) -> None:
        now = time.monotonic()
        if 400 <= status < 500 and now >= self._quiet_until.get(status, 0):
            self._quiet_until[status] = now + 60
            why = _SENDERS_FAULTS.get(status, "see the reply")
            logger.warning("A sender was refused with %d at %a: %s.", status, path[:80], why)
