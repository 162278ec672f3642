"""Tokens for OAUTHBEARER, from settings that fit an environment variable."""

import json
import pkgutil
import time
from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Annotated, Any
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

from kafka.errors import KafkaConnectionError, SaslAuthenticationFailedError
from kafka.net.sasl.oauth import AbstractTokenProvider
from pydantic import BaseModel, Field, PrivateAttr, SecretStr, ValidationError

from learntrace.types.errors import ConfigurationError
from learntrace.types.fields import explain

PROVIDER = "sasl_oauth_token_provider"
TIMEOUT_S = 4


class _Credentials(BaseModel, extra="forbid", hide_input_in_errors=True):
    """OAuth's client credentials grant."""

    token_url: Annotated[str, Field(pattern=r"^(https://|http://(127\.0\.0\.1|localhost)[:/])")]
    client_id: str
    client_secret: SecretStr
    scope: str | None = None
    extensions: dict[str, str] = {}
    _held: tuple[str, float] = PrivateAttr(("", 0.0))  # a token, and until when it is used

    def token(self) -> str:
        if time.monotonic() >= self._held[1]:
            reply = self._ask()
            lifetime = float(reply.get("expires_in", 0))
            self._held = reply["access_token"], time.monotonic() + lifetime / 2
        return self._held[0]

    def _ask(self) -> Any:
        form = {"grant_type": "client_credentials"} | ({"scope": self.scope} if self.scope else {})
        login = f"{quote_plus(self.client_id)}:{quote_plus(self.client_secret.get_secret_value())}"
        request = Request(self.token_url, urlencode(form).encode())
        request.add_unredirected_header(
            "Authorization", f"Basic {b64encode(login.encode()).decode()}"
        )
        try:
            with urlopen(request, timeout=TIMEOUT_S) as reply:
                return json.load(reply)
        except (OSError, ValueError) as error:
            refused = isinstance(error, HTTPError) and error.code in (400, 401, 403, 404)
            kind = SaslAuthenticationFailedError if refused else KafkaConnectionError
            raise kind(f"token_url gave no token: {error}") from error


class _Provider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, token: Callable[[], str], extensions: Mapping[str, str]) -> None:
        self._token, self._extensions = token, extensions

    def token(self) -> str:
        return self._token()

    def extensions(self) -> Mapping[str, str]:
        return self._extensions


def token_provider(given: object) -> Any:
    """From client credentials, a function that gives a token, or its name as `module:function`."""
    if isinstance(given, str):
        # The text may be a token, given by mistake, and these errors would quote it.
        with suppress(ImportError, AttributeError, ValueError):
            given = pkgutil.resolve_name(given)
    if isinstance(given, AbstractTokenProvider):
        return given
    if callable(given):
        return _Provider(given, {})
    try:
        credentials = _Credentials.model_validate(given or {})
    except ValidationError as error:
        raise ConfigurationError(
            f"kafka_options: {PROVIDER} should be client credentials, or a module:function that "
            f"can be imported. {explain(error.errors())}"
        ) from error
    return _Provider(credentials.token, credentials.extensions)
