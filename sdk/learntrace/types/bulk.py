"""Many responses at once. msgspec parses them, and each field's rule sees each value only once."""

import re
from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from types import GenericAlias
from typing import Any, get_type_hints

import msgspec
from pydantic import TypeAdapter

from learntrace.types import fields
from learntrace.types.events import MAX_MESSAGE_BYTES, ResponseEvent

WORTH_IT_FROM = 16
_NANOSECONDS = re.compile(rb"\.\d{7,}[Zz+-]").search  # which msgspec would round, not cut
_parse = msgspec.json.Decoder(ResponseEvent).decode


def decode_responses(messages: Sequence[bytes]) -> Sequence[ResponseEvent | None]:
    """None for each that is left to `decode`, which knows the other events and explains faults."""
    if len(messages) >= WORTH_IT_FROM:
        parsed = list(map(_parsed, messages))
        if _are_as_decoded([*filter(None, parsed)]):
            return parsed
    return [None] * len(messages)


def _parsed(message: bytes) -> ResponseEvent | None:
    is_typed = b'"type":"response"' in message or b'"type": "response"' in message
    if not is_typed or len(message) > MAX_MESSAGE_BYTES or _NANOSECONDS(message):
        return None
    try:
        event = _parse(message)
    except ValueError, RecursionError:
        return None
    # A time that was clamped can no longer be checked.
    return None if event.occurred_at is event.recorded_at else event


def _are_as_decoded(events: list[ResponseEvent]) -> bool:
    try:
        for name, rule in _rules().items():
            column = map(attrgetter(name), events)
            if name.endswith("_at"):
                times = [*filter(None, column)]
                values = times and [min(times), max(times)]
            else:
                values = [*filter(None, column)] if name == "context" else [*set(column)]
            if rule.validate_python(values) != values:
                return False
    except ValueError, TypeError:  # the latter, from times with and without a zone
        return False
    return True


@cache
def _rules() -> dict[str, TypeAdapter[Any]]:
    kinds = get_type_hints(ResponseEvent, include_extras=True)
    return {
        name: fields.adapter(GenericAlias(list, kinds[name]))
        for name in ResponseEvent.__dataclass_fields__
    }
