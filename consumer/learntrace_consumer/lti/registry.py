"""What the tool keeps in the database, and what it seals for a browser to carry instead."""

from base64 import urlsafe_b64encode
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from hashlib import sha256

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from pylti1p3.dynamic_registration import generate_key_pair

from learntrace.engine.tracer import Tracer
from learntrace.store import lti
from learntrace.store.lti import Record
from learntrace.store.transaction import Mode
from learntrace_consumer.lti.platforms import Platform

REMEMBERED_FOR = timedelta(days=8)  # longer than anything that may be used once is valid


class Registry:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    @cached_property
    def keys(self) -> tuple[str, str]:
        """Private and public. Every server on the database has the same."""
        if not self.read("key", tuple[str, str]):
            self.add("key", "tool", generate_key_pair(2048))
        (keys,) = self.read("key", tuple[str, str])
        return keys

    def platform(self, name: str) -> Platform | None:
        return next(iter(self.read("platform", Platform, name)), None)

    def read[T](self, kind: str, shape: type[T], name: str | None = None) -> list[T]:
        with self._tracer.transaction(Mode.READ) as transaction:
            records = lti.read(transaction, kind, name)
        return [msgspec.json.decode(record.content, type=shape) for record in records]

    def add(self, kind: str, name: str, value: object, tenant: str | None = None) -> bool:
        """Returns False if the name is taken."""
        return self._tracer.write(partial(lti.add, record=_record(kind, name, value, tenant)))

    def save(self, kind: str, name: str, value: object, tenant: str) -> None:
        self._tracer.write(partial(lti.save, record=_record(kind, name, value, tenant)))

    def delete(self, kind: str, name: str) -> None:
        self._tracer.write(partial(lti.delete, kind=kind, name=name))

    def use_up(self, nonce: str) -> bool:
        """True only the first time, on any server."""
        record = Record("used", nonce, None, "0", datetime.now(UTC) + REMEMBERED_FOR)
        return self._tracer.write(partial(lti.add, record=record))

    def seal(self, value: object) -> str:
        return self._cipher(type(value)).encrypt(msgspec.msgpack.encode(value)).decode()

    def unseal[T](self, sealed: str, shape: type[T], lasting: timedelta) -> T | None:
        try:
            content = self._cipher(shape).decrypt(sealed.encode(), int(lasting.total_seconds()))
        except InvalidToken:
            return None
        return msgspec.msgpack.decode(content, type=shape)

    def _cipher(self, shape: type) -> Fernet:
        """Each shape has its own, so that one cannot pass for another."""
        return Fernet(
            urlsafe_b64encode(sha256(f"{shape.__name__}{self.keys[0]}".encode()).digest())
        )


def _record(kind: str, name: str, value: object, tenant: str | None) -> Record:
    return Record(kind, name, tenant, msgspec.json.encode(value).decode())
