"""Setting unreadable messages aside, and trying them again."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from urllib.parse import unquote

from pydantic import TypeAdapter

from learntrace.engine.tracer import Tracer
from learntrace.kafka.records import Message
from learntrace.store import rejects
from learntrace.store.erasures import blocks
from learntrace.store.rejects import Reject
from learntrace.store.transaction import Mode, Transaction
from learntrace.types import fields
from learntrace.types.errors import InvalidInputError
from learntrace.types.events import decode, student_key

MAX_REASON_LENGTH = 500
PAGE = 100

_OWNER: TypeAdapter[tuple[str, str]] = TypeAdapter(tuple[fields.Tenant, fields.Id])


def reject_of(topic_id: str, partition: int, message: Message, error: InvalidInputError) -> Reject:
    sent_s = min(max(message.timestamp / 1000, 0), fields.LATEST.timestamp())
    return Reject(
        topic_id,
        partition,
        message.offset,
        message.key,
        message.value,
        ascii(message.problem or str(error))[1:-1][:MAX_REASON_LENGTH],  # it may quote the message
        datetime.fromtimestamp(sent_s, UTC),
        *_owner(message.key, message.value),
    )


def keep(tracer: Tracer, transaction: Transaction, found: list[Reject]) -> None:
    """Stores the rejects, except those of students who have been erased since."""

    def is_erased(reject: Reject) -> bool:
        if reject.tenant is None or reject.student_id is None:
            return False
        cutoffs = tracer.erasures(reject.tenant).cutoffs(transaction, [reject.student_id])
        return blocks(cutoffs.get(reject.student_id), reject.sent_at)

    rejects.save(transaction, [reject for reject in found if not is_erased(reject)])


def pages(tracer: Tracer) -> Iterator[list[Reject]]:
    page: list[Reject] = []
    while True:
        with tracer.transaction(Mode.READ) as transaction:
            page = rejects.read_page(transaction, page[-1] if page else None, PAGE)
        if not page:
            return
        yield page


def retry(tracer: Tracer) -> tuple[int, int]:
    """Applies the rejects that can now be read. Returns how many were, and how many are left."""
    applied = left = 0
    for page in pages(tracer):
        readable = {}
        for reject in page:
            with suppress(InvalidInputError):
                readable[reject] = decode(reject.message)
        remove = partial(rejects.delete, rejects=list(readable))
        tracer.apply(list(readable.values()), live=False, alongside=remove)
        applied += len(readable)
        left += len(page) - len(readable)
    return applied, left


def discard(tracer: Tracer) -> int:
    count = 0
    for page in pages(tracer):
        tracer.write(partial(rejects.delete, rejects=page))
        count += len(page)
    return count


def _owner(key: bytes | None, value: bytes | None) -> tuple[str | None, str | None]:
    with suppress(ValueError, KeyError, AttributeError, RecursionError):
        content = json.loads(value or b"")
        return _OWNER.validate_python((content.get("tenant", "default"), content["student_id"]))
    with suppress(ValueError):
        tenant, student = student_key(key or b"").decode().split("/", 1)
        return _OWNER.validate_python((unquote(tenant), student))
    return None, None
