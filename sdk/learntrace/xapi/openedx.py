"""What is particular to Open edX's event-routing-backends.

Its points are the problem's running grade, which after the first attempt may be the highest, the
first or the average. Only `success` is always of the attempt itself.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from learntrace.xapi.shapes import Statement

_ATTEMPT = "http://id.tincanapi.com/extension/attempt-id"


def sent(statement: Statement) -> bool:
    extensions = (statement.context and statement.context.extensions) or ()
    return any(
        "/xapi/openedx/" in str(key) or "/openedx/event-routing" in str(key) for key in extensions
    )


def own_score(statement: Statement, grade: float, parts: Sequence[bool]) -> float:
    extensions = statement.object.definition and statement.object.definition.extensions
    result = statement.result
    is_first = not isinstance(extensions, dict) or extensions.get(_ATTEMPT, 1) == 1
    if is_first or not result or result.success is None:
        return grade
    if parts:
        return sum(parts) / len(parts)
    if result.success or statement.object.object_type != "GroupActivity":
        return float(result.success)
    return min(grade, 1 - 1 / max((result.score and result.score.max) or 1, 1))


def with_parts[T](records: Iterable[tuple[T, Any]]) -> Iterator[tuple[T, Any, list[bool]]]:
    """Gives each record the results of its parts, which follow it."""
    held: list[tuple[T, Any, list[bool]]] = []
    for place, record in records:
        match record, held and held[0][1]:
            case {"context": {"statement": {"id": whole}}, "result": {"success": bool(right)}}, {
                "id": own,
                "object": {"objectType": "GroupActivity"},
            } if whole == own:
                held[0][2].append(right)
            case _:
                yield from held
                held = []
        held.append((place, record, []))
    yield from held
