"""PyLTI1p3, fitted to a tool that has no session store and may get no cookies."""

from collections.abc import Mapping
from typing import Any, Self, cast, override

import requests
from pylti1p3.dynamic_registration import DynamicRegistration
from pylti1p3.exception import LtiMessageValidationException
from pylti1p3.message_launch import MessageLaunch
from pylti1p3.service_connector import ServiceConnector
from pylti1p3.tool_config.dict import ToolConfDict
from requests.adapters import HTTPAdapter

from learntrace_consumer.lti.platforms import Platform, Setup, require_https

TIMEOUT_S = 10
TOOL = "https://purl.imsglobal.org/spec/lti-tool-configuration"
SCOPES = [
    "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly",
    "https://purl.imsglobal.org/spec/lti-ags/scope/lineitem",
    "https://purl.imsglobal.org/spec/lti-ags/scope/score",
]


class _Careful(HTTPAdapter):
    @override
    def send(self, request: requests.PreparedRequest, *_: Any, **options: Any) -> requests.Response:
        require_https(request.url or "")
        options["timeout"] = TIMEOUT_S
        return super().send(request, **options)


def _session() -> requests.Session:
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, _Careful())
    return session


def _configuration(platform: Platform) -> ToolConfDict:
    return ToolConfDict(
        {
            platform.issuer: {
                "client_id": platform.client_id,
                "auth_login_url": platform.login_url,
                "auth_token_url": platform.token_url,
                "key_set_url": platform.keys_url,
                "deployment_ids": list(platform.deployments),
            }
        }
    )


class Launch(MessageLaunch[Any, ToolConfDict, Any, Any]):
    """The caller has opened the state, which names the platform and the nonce."""

    def __init__(self, platform: Platform, id_token: str, nonce: str) -> None:
        super().__init__(
            None,
            _configuration(platform),
            session_service=self,
            cookie_service=self,
            requests_session=_session(),
        )
        self._platform, self._id_token, self._nonce = platform, id_token, nonce
        # An LMS whose clock is a second ahead would fail on `iat`. The state bounds a launch's age.
        self.set_jwt_verify_options({"verify_aud": False, "verify_iat": False, "require": ["exp"]})

    def claims(self) -> Mapping[str, Any]:
        claims: Mapping[str, Any] = self.validate().get_launch_data()
        if claims.get("azp", self._platform.client_id) != self._platform.client_id:
            raise LtiMessageValidationException("It was meant for another tool")
        return claims

    def check_nonce(self, nonce: str) -> bool:
        return nonce == self._nonce

    @override
    def _get_request_param(self, key: str) -> str:
        return self._id_token

    @override
    def validate_state(self) -> Self:
        return self

    @override
    def validate_deployment(self) -> Self:
        if self._platform.deployments:
            super().validate_deployment()
        return self

    @override
    def save_launch_data(self) -> Self:
        return self  # it holds a name


class Connector(ServiceConnector):
    def __init__(self, platform: Platform, keys: tuple[str, str]) -> None:
        registration = _configuration(platform).find_registration_by_issuer(platform.issuer)
        registration.set_tool_private_key(keys[0]).set_tool_public_key(keys[1])
        super().__init__(registration, _session())
        self._tokens: dict[str, str] = {}

    @override
    def _get_cached_access_token(self, scope_key: str) -> str | None:
        return self._tokens.get(scope_key)

    @override
    def _cache_access_token(self, scope_key: str, access_token: str, expires_in: float) -> None:
        self._tokens[scope_key] = access_token  # a connector lasts for one job


class Registration(DynamicRegistration):
    def __init__(self, setup: Setup, query: Mapping[str, str]) -> None:
        self._setup, self._query = setup, query

    @override
    def get_request_session(self) -> requests.Session:
        return _session()

    @override
    def get_openid_configuration_endpoint(self) -> str:
        return self._query.get("openid_configuration", "")

    @override
    def get_registration_token(self) -> str:
        return cast(str, self._query.get("registration_token"))

    @override
    def lti_registration_data(self) -> dict[str, Any]:
        launch = self._setup.address("launch")
        claims = ["iss", "sub", "name"] + ["email"] * ("{email}" in self._setup.student_id)
        return {
            "application_type": "web",
            "client_name": "learntrace",
            "response_types": self.response_types,
            "grant_types": self.grant_types,
            "token_endpoint_auth_method": "private_key_jwt",
            "initiate_login_uri": self._setup.address("login"),
            "jwks_uri": self._setup.address("keys"),
            "redirect_uris": [launch],
            "scope": " ".join(SCOPES),
            TOOL: {
                "domain": launch.split("/")[2],
                "target_link_uri": launch,
                "description": "What each student has mastered, and who needs help.",
                "claims": claims,
                "messages": [
                    {"type": "LtiResourceLinkRequest", "placements": ["course_navigation"]}
                ],
            },
        }

    @override
    def complete_registration(
        self, openid_configuration: dict[str, Any], openid_registration: dict[str, Any]
    ) -> Platform:
        deployment = openid_registration[TOOL].get("deployment_id")
        return Platform(
            self._setup,
            str(openid_configuration["issuer"]),
            str(openid_registration["client_id"]),
            str(openid_configuration["authorization_endpoint"]),
            str(openid_configuration["token_endpoint"]),
            str(openid_configuration["jwks_uri"]),
            (str(deployment),) if deployment else (),
        )
