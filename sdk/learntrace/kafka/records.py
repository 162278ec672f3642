"""The records inside a batch of Kafka's format 2, without what learntrace does not use."""

import re
from functools import lru_cache

from kafka.record.util import decode_varint
from msgspec import Struct

_VARINT = rb"([\x80-\xff]{0,9}[\x00-\x7f])"
# The record's length, its attributes, its time and offset within the batch, and its key's length.
_HEAD = re.compile(_VARINT + b"." + 3 * _VARINT, re.DOTALL).match
_LENGTH = re.compile(_VARINT).match


class Message(Struct, gc=False):
    offset: int
    timestamp: int  # in milliseconds, by the sender's clock
    key: bytes | None
    value: bytes | None
    problem: str | None = None  # why a batch cannot be unpacked, whose bytes are the value


@lru_cache(maxsize=1 << 14)
def _number(varint: bytes) -> int:
    number: int = decode_varint(varint)[0]
    return number


def unpack(records: bytes, count: int, first_offset: int, first_time: int) -> list[Message]:
    messages, end = [], 0
    while head := _HEAD(records, end):
        length, time, offset, key_length = map(_number, head.groups())
        end, at = head.end(1) + length, head.end()
        key = None if key_length < 0 else records[at : (at := at + key_length)]
        if not (found := _LENGTH(records, at)):
            break
        value_length, at = _number(found[0]), found.end()
        value = None if value_length < 0 else records[at : (at := at + value_length)]
        if at >= end:  # the count of headers comes last
            break
        messages.append(Message(first_offset + offset, first_time + time, key, value))
    if len(messages) != count or end != len(records):
        raise ValueError("its lengths do not add up")
    return messages
