"""What is known of an LMS, and how its users and courses are named in our answers."""

from collections.abc import Mapping
from ipaddress import ip_address
from string import Formatter
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from learntrace import InvalidInputError
from learntrace.client.base import checked_tenant
from learntrace.types import fields
from learntrace.types.ids import digest, shortened

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"


class Setup(Struct, frozen=True):
    """The operator's side of a registration."""

    url: str  # where browsers reach `learntrace serve`
    tenant: str
    student_id: str = "{sub}"
    course_id: str = "{id}"

    def __post_init__(self) -> None:
        require_https(self.url)
        checked_tenant(self.tenant)
        _require_template(self.student_id, "sub", "email", "sourcedid")
        _require_template(self.course_id, "id")

    def address(self, path: str) -> str:
        return f"{self.url.rstrip('/')}/lti/{path}"


class Platform(Struct, frozen=True):
    setup: Setup
    issuer: str
    client_id: str
    login_url: str
    token_url: str
    keys_url: str
    deployments: tuple[str, ...] = ()  # none: any of this client's

    def __post_init__(self) -> None:
        for url in (self.login_url, self.token_url, self.keys_url):
            require_https(url)

    @property
    def name(self) -> str:
        return name_of(self.issuer, self.client_id)

    def course_of(self, context_id: str) -> str:
        named = self.setup.course_id.format(id=context_id, iss=self.issuer.rstrip("/"))
        return shortened(named, fields.MAX_ID_LENGTH)

    def student_of(self, member: Mapping[str, Any]) -> str | None:
        """From a member of a class list. None if the LMS withholds what the id is made of."""
        mailbox, at, domain = str(member.get("email") or "").rpartition("@")
        known = {
            "iss": self.issuer.rstrip("/"),
            "sub": member.get("user_id"),
            "email": at and f"{mailbox}@{domain.lower()}",
            "sourcedid": member.get("lis_person_sourcedid"),
        }
        try:
            return self.setup.student_id.format_map({k: v for k, v in known.items() if v})
        except KeyError:
            return None


def name_of(issuer: str, client_id: str) -> str:
    return digest(f"{issuer}\0{client_id}")


def require_https(url: str) -> None:
    """Keys, names and sign-ins travel to and from these addresses."""
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        is_safe = bool(host) and parts.scheme == "https"
        if is_safe or (
            parts.scheme == "http" and (host == "localhost" or ip_address(host).is_loopback)
        ):
            return
    except ValueError:
        pass
    raise InvalidInputError(f"{url[:100]!r} should start with https://, unless it is on loopback.")


def _require_template(template: str, *names: str) -> None:
    try:
        used = {part[1:] for part in Formatter().parse(template) if part[1] is not None}
    except ValueError:
        used = set()
    own = used - {("iss", "", None)}
    if not own or not own <= {(name, "", None) for name in names}:
        choices = " or ".join(f"{{{name}}}" for name in names)
        raise InvalidInputError(f"{template!r} should hold {choices}, and may hold {{iss}}.")
