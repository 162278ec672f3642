"""What a request must pass before its body is parsed: a token, and limits of size and depth."""

from base64 import b64decode
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, HTTPException, Query, Request, Response, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from learntrace import Client
from learntrace.types import fields
from learntrace_consumer.http.tokens import Right, Token, find_token
from learntrace_consumer.pages.bodies import read_body

MAX_BODY_BYTES = 8 << 20
MAX_DEPTH = 32
MAX_KEYS = 1000
MAX_VALUES = 600_000
MAX_REQUESTS = 512  # at once, and with a token: strangers cannot use them up

_STEP = np.zeros(256, np.int8)
_STEP[list(b"[{")], _STEP[list(b"]}")] = 1, -1
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}",:'))
_DOCUMENTED_SCHEME = HTTPBearer(auto_error=False, description="Or Basic, with any user name.")


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            request.state.token = token_of(request)
            places = request.app.state.places
            if places.locked():
                raise HTTPException(503, "The server is busy. Send it again.", {"Retry-After": "1"})
            async with places:
                return await handle(_BoundedRequest(request.scope, request.receive))

        return guarded


class _BoundedRequest(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            body = await read_body(self, MAX_BODY_BYTES >> 20)
            _require_modest(body)
            self._body = body
        return self._body


def _require_modest(body: bytes) -> None:
    """Parsed, JSON can take a hundred times its size. So it is measured without parsing it."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    is_quote = marks == ord('"')
    marks = marks[~(np.logical_xor.accumulate(is_quote) | is_quote)]
    steps = _STEP[marks]
    depths = np.cumsum(steps, dtype=np.int32)
    if (deepest := depths.max(initial=0)) > MAX_DEPTH:
        raise HTTPException(400, f"The body nests more than {MAX_DEPTH} levels deep.")
    if np.count_nonzero(marks == ord(",")) + np.count_nonzero(steps > 0) > MAX_VALUES:
        raise HTTPException(413, f"The body has over {MAX_VALUES:,} values. Send less at once.")
    for depth in range(1, deepest + 1):
        level = marks[depths == depth]
        owners = np.cumsum(level == ord("{"))[level == ord(":")]
        if np.bincount(owners, minlength=1).max() > MAX_KEYS:
            raise HTTPException(400, f"An object in the body has over {MAX_KEYS:,} keys.")


def token_of(request: Request) -> Token:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    secret = b""
    if scheme.lower() == "bearer":
        secret = credentials.strip().encode("latin-1")
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            secret = b64decode(credentials).partition(b":")[2]
    if token := find_token(request.app.state.tokens, secret):
        return token
    raise HTTPException(
        401,
        "Send a token, as `Authorization: Bearer TOKEN` or as the password of Basic auth.",
        {"WWW-Authenticate": 'Bearer realm="learntrace"'},
    )


def require(request: Request, right: Right) -> None:
    if right not in request.state.token.rights:
        raise HTTPException(403, f"This token may not {str(right.name).lower()}.")


def _client_with(right: Right) -> Any:
    async def client(
        request: Request,
        _: Annotated[object, Security(_DOCUMENTED_SCHEME)],
        tenant: Annotated[
            str | None,
            Query(
                min_length=1,
                max_length=fields.MAX_TENANT_LENGTH,
                description="Default: the token's tenant, then the server's.",
            ),
        ] = None,
    ) -> Client:
        require(request, right)
        own = request.state.token.tenant
        if own and tenant not in (None, own):
            raise HTTPException(403, "This token is limited to another tenant.")
        sdk: Client = request.app.state.sdk
        return sdk.for_tenant(own or tenant or sdk.tenant)

    return Depends(client)


Reader = Annotated[Client, _client_with(Right.READ)]
Recorder = Annotated[Client, _client_with(Right.RECORD)]
Changer = Annotated[Client, _client_with(Right.CHANGE)]
Administrator = Annotated[Client, _client_with(Right.REPAIR)]
