"""What is particular to Open edX's event-routing-backends.

Its points are the problem's running grade, which after the first attempt may be the highest, the
first or the average. Only `success` is of the attempt itself, and of several parts it tells the
first's. It logs such a problem as a `GroupActivity`, but its client sends it as an `Activity`.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from learntrace.xapi.shapes import Definition, Statement

_ATTEMPT = "http://id.tincanapi.com/extension/attempt-id"


def sent(statement: Statement) -> bool:
    extensions = (statement.context and statement.context.extensions) or ()
    return any(
        "/xapi/openedx/" in str(key) or "/openedx/event-routing" in str(key) for key in extensions
    )


def is_part(statement: Statement) -> bool:
    if statement.context and statement.context.statement and sent(statement):
        return True
    return any(parent.object_type == "GroupActivity" for parent in statement.parents)


def own_score(statement: Statement, grade: float, parts: Sequence[bool]) -> float:
    definition, result = statement.object.definition or Definition(), statement.result
    extensions = definition.extensions
    is_first = not isinstance(extensions, dict) or extensions.get(_ATTEMPT, 1) in (1, "1")
    if is_first or not result or result.success is None:
        return grade
    if parts:
        return sum(parts) / len(parts)
    if statement.object.object_type != "GroupActivity" and definition.interaction_type != "other":
        return float(result.success)
    point = 1 / max((result.score and result.score.max) or 1, 1)
    return max(grade, point) if result.success else min(grade, 1 - point)


def ticked(response: object) -> object:
    """It writes several options as a JSON list, in a string."""
    if isinstance(response, str) and response.startswith("["):
        with suppress(msgspec.DecodeError, UnicodeError):
            return "[,]".join(msgspec.json.decode(response, type=list[str]))
    return response


def with_parts[T](records: Iterable[tuple[T, Any]]) -> Iterator[tuple[T, Any, list[bool]]]:
    """Gives each record the results of its parts, which follow it."""
    held: list[tuple[T, Any, list[bool]]] = []
    for place, record in records:
        match record, held and held[0][1]:
            case {"context": {"statement": {"id": whole}}, "result": {"success": bool(right)}}, {
                "id": own
            } if whole == own:
                held[0][2].append(right)
            case _:
                yield from held
                held = []
        held.append((place, record, []))
    yield from held
