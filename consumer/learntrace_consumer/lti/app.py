"""The addresses that an LMS calls: login, launch, keys and registration."""

import secrets
from datetime import timedelta
from urllib.parse import urlencode

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from msgspec import Struct
from pylti1p3.exception import LtiException, LtiKeyException
from pylti1p3.registration import Registration as Keys

from learntrace import Client
from learntrace.types.ids import digest
from learntrace_consumer.lti.courses import ServiceError, calling
from learntrace_consumer.lti.platforms import Platform, Setup
from learntrace_consumer.lti.protocol import Launch, Registration
from learntrace_consumer.lti.registry import Registry
from learntrace_consumer.lti.tickets import AGAIN, COOKIE, Usher, browser_of, ticket_for
from learntrace_consumer.pages import dashboard
from learntrace_consumer.pages.plumbing import AnyForm, app_of_pages
from learntrace_consumer.pages.rendering import PRIVATE, page

LOGIN_LASTS, INVITATION_LASTS = timedelta(minutes=10), timedelta(days=7)
_CLOSE = "(opener || parent).postMessage({subject: 'org.imsglobal.lti.close'}, '*')"

router = APIRouter()


class _State(Struct, array_like=True):
    platform: str
    nonce: str
    browser: str


class _Invitation(Struct, array_like=True):
    setup: Setup
    nonce: str


def lti_tool(sdk: Client, registry: Registry) -> FastAPI:
    app = app_of_pages(framed=True)
    app.state.registry = registry
    app.include_router(router)
    app.mount("/open/{ticket}", dashboard(sdk, Usher(sdk, registry), framed=True))
    return app


def invite(registry: Registry, setup: Setup) -> str:
    """An address that lets one LMS register itself."""
    return setup.address(f"register/{registry.seal(_Invitation(setup, secrets.token_hex(16)))}")


@router.get("/keys")
def keys(request: Request) -> dict[str, object]:
    return {"keys": [Keys.get_jwk(request.app.state.registry.keys[1])]}


@router.api_route("/login", methods=["GET", "POST"])
def login(request: Request, form: AnyForm) -> Response:
    registry: Registry = request.app.state.registry
    found = [
        one
        for one in registry.read("platform", Platform)
        if one.issuer == form.get("iss") and form.get("client_id", one.client_id) == one.client_id
    ]
    if len(found) != 1:
        named = f"The issuer “{form.get('iss', '')[:200]}”, with this client id,"
        raise HTTPException(403, f"{named} is not registered here. See `learntrace lti list`.")
    (platform,), nonce = found, secrets.token_hex(16)
    kept = request.cookies.get(COOKIE)
    browser = kept or secrets.token_hex(16)
    query = {
        "scope": "openid",
        "response_type": "id_token",
        "response_mode": "form_post",
        "prompt": "none",
        "client_id": platform.client_id,
        "redirect_uri": platform.setup.address("launch"),
        "state": registry.seal(_State(platform.name, nonce, digest(browser))),
        "nonce": nonce,
    } | {hint: form[hint] for hint in ("login_hint", "lti_message_hint") if hint in form}
    joint = "&" if "?" in platform.login_url else "?"
    response = RedirectResponse(f"{platform.login_url}{joint}{urlencode(query)}", 303, PRIVATE)
    if not kept:
        # Most browsers that block third-party cookies keep a partitioned one. All works without.
        response.set_cookie(
            COOKIE,
            browser,
            path=None,
            secure=True,
            httponly=True,
            samesite="none",
            partitioned=True,
        )
    return response


@router.post("/launch")
def launch(request: Request, form: AnyForm) -> Response:
    registry: Registry = request.app.state.registry
    state, browser = (
        registry.unseal(form.get("state", ""), _State, LOGIN_LASTS),
        browser_of(request),
    )
    platform = state and registry.platform(state.platform)
    if not state or not platform or browser not in (None, state.browser):
        raise HTTPException(403, f"This launch is too old, or did not start here. {AGAIN}")
    try:
        claims = Launch(platform, form.get("id_token", ""), state.nonce).claims()
    except LtiKeyException as error:
        raise HTTPException(403, "The LMS's key for this launch could not be found.") from error
    except LtiException as error:
        raise HTTPException(403, f"The launch was refused. {error}") from error
    except Exception as error:  # the library raises the bare kind too
        raise HTTPException(403, "The launch is not LTI 1.3 from this LMS.") from error
    ticket = ticket_for(platform, claims, browser)
    if not registry.use_up(state.nonce):
        raise HTTPException(403, f"This launch has been used. {AGAIN}")
    return RedirectResponse(f"./open/{registry.seal(ticket)}/", 303, PRIVATE)


@router.get("/register/{sealed}")
def register(request: Request, sealed: str, form: AnyForm) -> Response:
    registry: Registry = request.app.state.registry
    invitation = registry.unseal(sealed, _Invitation, INVITATION_LASTS)
    if invitation and "openid_configuration" not in form:
        raise HTTPException(400, "Paste this address into the LMS's form for adding a tool.")
    anew = "Make a new address with `learntrace lti invite`."
    if not invitation or not registry.use_up(invitation.nonce):
        raise HTTPException(403, f"This address has been used, or is too old. {anew}")
    try:
        with calling(form["openid_configuration"].partition("?")[0]):
            platform: Platform = Registration(invitation.setup, form).register()  # type: ignore[assignment]
    except ServiceError as error:
        raise HTTPException(502, f"The LMS did not register the tool ({error}). {anew}") from error
    if not registry.add("platform", platform.name, platform, platform.setup.tenant):
        raise HTTPException(409, "This issuer and client id are registered already.")
    message = "learntrace is registered. You can close this window."
    return page("message.html", framed=True, script=_CLOSE, title="Done", message=message)
