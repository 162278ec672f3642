"""The dashboard behind the server's own tokens."""

import hmac
import time
from collections.abc import Sequence

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from learntrace import Client
from learntrace_consumer.http.guard import token_of
from learntrace_consumer.http.tokens import Right, Token, find_token
from learntrace_consumer.pages import Teacher, dashboard
from learntrace_consumer.pages.plumbing import OwnForm
from learntrace_consumer.pages.rendering import page

COOKIE, SIGNED_IN_S = "learntrace", 12 * 3600


def behind_tokens(sdk: Client, tokens: Sequence[Token]) -> FastAPI:
    def viewer(request: Request) -> Teacher:
        has_header = "authorization" in request.headers
        token = _signed_in(tokens, request) or (token_of(request) if has_header else None)
        if not token:
            raise HTTPException(303, "Sign in first.", {"Location": "./sign-in"})
        if Right.READ not in token.rights:
            raise HTTPException(403, "This token may not read.")
        return Teacher(
            None,
            title="All students" if not request.query_params.get("course") else "One course",
            tenant=token.tenant,
            may_edit=Right.REPAIR in token.rights,
            links={"Sign out": "./sign-out"},
        )

    app = dashboard(sdk, viewer)
    app.state.tokens = tokens

    @app.get("/sign-in")
    def ask() -> Response:
        return _form(200, "Paste one of the tokens that this server was started with.")

    @app.post("/sign-in")
    def sign_in(request: Request, form: OwnForm) -> Response:
        token = find_token(tokens, form.get("token", "").strip().encode())
        if not token or Right.READ not in token.rights:
            return _form(403, "That is not a token that may read. Try again.")
        response = RedirectResponse("./", 303)
        is_secure = request.headers.get("origin", "").startswith("https:")
        proof = _proof(token, str(int(time.time()) + SIGNED_IN_S))
        response.set_cookie(COOKIE, proof, path=None, secure=is_secure, httponly=True)
        return response

    @app.get("/sign-out")
    def confirm() -> Response:
        return page("sign_out.html", title="Sign out", message="This ends your visit.")

    @app.post("/sign-out")
    def sign_out(_: OwnForm) -> Response:
        response = RedirectResponse("./sign-in", 303)
        response.set_cookie(COOKIE, max_age=0, path=None)
        return response

    return app


def _form(status: int, message: str) -> Response:
    return page("sign_in.html", status, title="Sign in", message=message)


def _proof(token: Token, until: str) -> str:
    """It does not hold the token, and is worthless once that is withdrawn."""
    return f"{until}.{hmac.digest(token.fingerprint, until.encode(), 'sha256').hex()}"


def _signed_in(tokens: Sequence[Token], request: Request) -> Token | None:
    given = request.cookies.get(COOKIE, "")
    until = given.partition(".")[0]
    for token in tokens:
        if hmac.compare_digest(_proof(token, until).encode(), given.encode()):
            return token if int(until) > time.time() else None
    return None
