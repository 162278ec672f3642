"""What every app that serves pages shares: forms, and errors that people can read."""

import logging
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException as Refusal

from learntrace import InvalidInputError, LearntraceError
from learntrace.types.fields import explain
from learntrace_consumer.pages.bodies import read_body
from learntrace_consumer.pages.rendering import page

logger = logging.getLogger("learntrace.http")


async def _any_form(request: Request) -> QueryParams:
    if request.method == "GET":
        return request.query_params
    return QueryParams(await read_body(request, most_mib=1))


async def _own_form(request: Request) -> QueryParams:
    """Browsers say where a form came from, and no page can make them lie."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin", "")
    if site != "same-origin" and (site or urlsplit(origin).netloc != request.headers.get("host")):
        raise HTTPException(403, "This form did not come from these pages, so nothing was changed.")
    return await _any_form(request)


AnyForm = Annotated[QueryParams, Depends(_any_form)]
OwnForm = Annotated[QueryParams, Depends(_own_form)]


def app_of_pages(*, framed: bool) -> FastAPI:
    def show(_: Request, error: Exception) -> Response:
        status, message = 400, str(error)
        if isinstance(error, Refusal):
            status, message = error.status_code, error.detail
        elif isinstance(error, RequestValidationError):
            message = explain(error.errors())
        elif not isinstance(error, InvalidInputError):
            logger.error("%s", error)  # it names the database's host
            status, message = 503, "The answers cannot be read just now. Try again in a moment."
        response = page("message.html", status, framed=framed, title="Sorry", message=message)
        response.headers.update(getattr(error, "headers", None) or {})
        return response

    app = FastAPI(openapi_url=None)
    app.state.framed = framed
    for kind in (Refusal, RequestValidationError, LearntraceError):
        app.add_exception_handler(kind, show)
    return app
