"""Who may call, and what they may do."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from hashlib import sha256

from learntrace.client.base import checked_tenant
from learntrace.types.errors import ConfigurationError

MIN_SECRET_LENGTH = 16


class Right(Flag):
    READ = auto()
    RECORD = auto()
    CHANGE = auto()  # void, retract, regrade, and edit the catalog
    REPAIR = auto()  # and remove, across students


_ACCESS = {
    "all": Right.READ | Right.RECORD | Right.CHANGE | Right.REPAIR,
    "read": Right.READ,
    "write": Right.RECORD | Right.CHANGE,
    "record": Right.RECORD,
}


@dataclass(frozen=True)
class Token:
    fingerprint: bytes = field(repr=False)  # of equal length for all, so a comparison tells nothing
    rights: Right
    tenant: str | None


def parse_tokens(text: str) -> list[Token]:
    """Reads `SECRET[:ACCESS[:TENANT]]`, with commas or line breaks between tokens."""
    entries = [entry.strip() for entry in text.replace(",", "\n").splitlines() if entry.strip()]
    if not entries:
        raise ConfigurationError(
            "The server needs a token. Set LEARNTRACE_TOKENS to a long random secret, "
            "such as `openssl rand -hex 24` prints, or give --token-file."
        )
    tokens = [_token(number, *entry.split(":", 2)) for number, entry in enumerate(entries, 1)]
    if len({token.fingerprint for token in tokens}) < len(tokens):
        raise ConfigurationError("Two tokens have the same secret. Give each its own.")
    return tokens


def _token(number: int, secret: str, access: str = "all", tenant: str | None = None) -> Token:
    if len(secret) < MIN_SECRET_LENGTH or not all("!" <= letter <= "~" for letter in secret):
        raise ConfigurationError(
            f"Token {number} needs a secret of {MIN_SECRET_LENGTH} or more ASCII characters, "
            "without spaces, colons or commas."
        )
    if access not in _ACCESS or tenant == "":
        raise ConfigurationError(
            f"Token {number} should be SECRET[:ACCESS[:TENANT]], with an ACCESS of "
            f"{', '.join(_ACCESS)}."
        )
    return Token(
        sha256(secret.encode()).digest(), _ACCESS[access], tenant and checked_tenant(tenant)
    )


def find_token(tokens: Sequence[Token], secret: bytes) -> Token | None:
    fingerprint = sha256(secret).digest()
    matches = [token for token in tokens if hmac.compare_digest(token.fingerprint, fingerprint)]
    return matches[0] if matches else None
