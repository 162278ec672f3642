"""What is derived from the log: students' states, checkpoints and rows of the mastery table."""

import secrets
from collections.abc import Iterable, Sequence
from compression import zstd
from datetime import datetime
from typing import NamedTuple

import crc32c
import msgspec
from sqlalchemy import exists, select, tuple_

from learntrace.model.state import State
from learntrace.store import tables
from learntrace.store.transaction import Shape, Transaction
from learntrace.types.changes import Cause, Due

# It is in a state's label and seeds its checksum, so releases refold each other's states.
_FORMAT = 4
# A larger state is mostly rows of skills, which shrink by half. Two then fit a database page.
_COMPRESS_OVER = 4000
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_DEFERRED = "deferred/"  # starts the label of a state whose refold was left for later
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(State).decode


class StateRow(NamedTuple):
    tenant: str
    student_id: str
    version: int
    model_id: str
    tags_version: int
    state: bytes


class MasteryRow(NamedTuple):
    tenant: str
    student_id: str
    skill: str
    probability: float
    attempts: int
    mastered: bool
    last_practiced: datetime | None
    low: float | None
    high: float | None
    evidence: float | None
    progress: float | None
    first_mastered_at: datetime | None
    review_at: datetime | None


class Stored(NamedTuple):
    version: int
    model_id: str
    tags_version: int
    state: State | None  # None if it is damaged


class Label(NamedTuple):
    """What a student's state was folded with."""

    student_id: str
    model_id: str
    tags_version: int


class CheckpointRow(NamedTuple):
    tenant: str
    student_id: str
    slot: int
    state: bytes


CHECKPOINTS = Shape(tables.checkpoints, CheckpointRow)
STATES = Shape(tables.student_states, StateRow)
MASTERY = Shape(tables.mastery, MasteryRow)
_LABELS = Shape(tables.student_states, Label)


def label_of(model_id: str) -> str:
    return f"{model_id}/{_FORMAT}"


def deferred_label(cause: Cause) -> str:
    return _DEFERRED + cause


def why_deferred(stored: Stored | None) -> Cause | None:
    is_deferred = stored and stored.model_id.startswith(_DEFERRED)
    return Cause(stored.model_id.removeprefix(_DEFERRED)) if stored and is_deferred else None


def void(transaction: Transaction, tenant: str, students: Iterable[str], cause: Cause) -> None:
    """Locks these students' states, and marks them to be refolded."""
    marked = secrets.randbits(63), deferred_label(cause), 0, b""
    transaction.upsert(STATES, [StateRow(tenant, one, *marked) for one in sorted(students)])


def due(
    transaction: Transaction, tenant: str, by: datetime, after: Due | None, most: int
) -> list[Due]:
    row = tables.mastery.c
    order = row.review_at, row.student_id, row.skill
    query = select(row.student_id, row.skill, row.review_at).order_by(*order).limit(most)
    query = query.where(row.tenant == tenant, row.review_at <= by)
    if after:
        later = tuple_(row.student_id, row.skill) > tuple_(after.student_id, after.skill)
        query = query.where(
            row.review_at >= after.review_at, (row.review_at > after.review_at) | later
        )
    return [Due(*found) for found in transaction.execute(query)]


def read(transaction: Transaction, tenant: str, students: Sequence[str]) -> dict[str, Stored]:
    return {
        row.student_id: Stored(row.version, row.model_id, row.tags_version, from_bytes(row.state))
        for row in transaction.get(STATES, tenant, students, lock=transaction.contended)
    }


def read_labels(
    transaction: Transaction, tenant: str, after: str, most: int, active_since: datetime | None
) -> list[Label]:
    """Of the next students in order of id."""
    columns, skills = _LABELS.table.c, tables.mastery.c
    query = select(*_LABELS.columns).where(columns.tenant == tenant, columns.student_id > after)
    if active_since:
        own = skills.tenant == tenant, skills.student_id == columns.student_id
        query = query.where(exists().where(*own, skills.last_practiced >= active_since))
    return _LABELS.named(transaction.execute(query.order_by(columns.student_id).limit(most)))


def to_bytes(state: State) -> bytes:
    content = _encode(state)
    if len(content) > _COMPRESS_OVER:
        content = zstd.compress(content, level=1)
    return _checksum(content) + content


def from_bytes(stored: bytes) -> State | None:
    content = stored[4:]
    if not content or stored[:4] != _checksum(content):
        return None
    return _decode(zstd.decompress(content) if content.startswith(_ZSTD_MAGIC) else content)


def _checksum(content: bytes) -> bytes:
    return crc32c.crc32c(content, _FORMAT).to_bytes(4)
