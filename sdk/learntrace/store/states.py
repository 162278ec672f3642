"""Stored student states."""

from collections.abc import Sequence
from typing import NamedTuple

import crc32c
import msgspec
import zstandard
from sqlalchemy import select

from learntrace.model.state import State
from learntrace.store import tables
from learntrace.store.transaction import Lookup, Transaction

# It seeds the checksum, so a state of another format is refolded as a damaged one is.
_FORMAT = 1
# A larger state is mostly rows of skills, which shrink by half. Two then fit a database page.
_COMPRESS_OVER = 4000
_STATES = Lookup(
    tables.student_states, ("student_id", "version", "model_id", "tags_version", "state")
)
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(State).decode


class Stored(NamedTuple):
    version: int
    model_id: str
    tags_version: int
    state: State | None  # None if it is damaged


def read(transaction: Transaction, tenant: str, students: Sequence[str]) -> dict[str, Stored]:
    rows = transaction.get(_STATES, tenant, students, lock=transaction.contended)
    return {
        student: Stored(version, model_id, tags_version, from_bytes(content))
        for student, version, model_id, tags_version, content in rows
    }


def to_bytes(state: State) -> bytes:
    content = _encode(state)
    if len(content) > _COMPRESS_OVER:
        content = zstandard.compress(content, level=1)
    return content + _checksum(content)


def from_bytes(stored: bytes) -> State | None:
    content = stored[:-4]
    if not content or stored[-4:] != _checksum(content):
        return None
    compressed = content.startswith(zstandard.FRAME_HEADER)
    return _decode(zstandard.decompress(content) if compressed else content)


def _checksum(content: bytes) -> bytes:
    return crc32c.crc32c(content, _FORMAT).to_bytes(4)


def read_labels(
    transaction: Transaction, tenant: str, after: str, most: int
) -> list[tuple[str, str, int]]:
    """The next students in order of id, with the model and tags version of each one's state."""
    columns = tables.student_states.c
    query = (
        select(columns.student_id, columns.model_id, columns.tags_version)
        .where(columns.tenant == tenant, columns.student_id > after)
        .order_by(columns.student_id)
        .limit(most)
    )
    return [tuple(row) for row in transaction.execute(query)]
