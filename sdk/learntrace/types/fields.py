"""The kinds of value that calls and events carry, with their limits."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from numbers import Integral
from typing import Annotated, Any, get_type_hints
from uuid import UUID

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    JsonValue,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)

from learntrace.types.errors import InvalidInputError

# A tenant, a student and an event id together must fit one index key in every database.
MAX_TENANT_LENGTH = 64
MAX_ID_LENGTH = 255
MAX_QUESTION_ID_LENGTH = 512
MAX_SKILLS = 16
MAX_PREREQUISITES = 200
MAX_DURATION_S = 1e9
MAX_HINTS = 10_000
MAX_CONTEXT_BYTES = 4096
MAX_CONTEXT_DEPTH = 8
EARLIEST = datetime(1900, 1, 1, tzinfo=UTC)
LATEST = datetime(2200, 1, 1, tzinfo=UTC)

NO_NUL = r"^[^\x00]*$"

IdLike = str | int | UUID


def _id_as_text(value: object) -> object:
    if type(value) is str or isinstance(value, bool):
        return value
    return str(value) if isinstance(value, Integral | UUID) else value


def _as_int(value: object) -> object:
    return int(value) if isinstance(value, Integral) and not isinstance(value, bool) else value


def _text_of(max_length: int) -> StringConstraints:
    return StringConstraints(strict=True, min_length=1, max_length=max_length, pattern=NO_NUL)


def _as_set(skills: tuple[str, ...]) -> tuple[str, ...]:
    return skills if len(skills) < 2 else tuple(sorted(set(skills)))


def united(some: tuple[str, ...], more: tuple[str, ...]) -> tuple[str, ...]:
    """Skills that events have named. Past the limit, the same ones stay in any order of arrival."""
    return some if some == more else tuple(sorted({*some, *more})[:MAX_SKILLS])


def _as_time(value: object) -> object:
    # pydantic's parser would guess a number's unit, and its zones are slow to compute with.
    if isinstance(value, str):
        try:
            return datetime.fromisoformat(value.upper())
        except ValueError:
            pass
    elif isinstance(value, datetime):
        return value
    raise ValueError("should be a datetime, or ISO 8601 text, with a zone")


def _nests_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nests_deeper(child, levels - 1) for child in children)


def context_text(context: dict[str, Any]) -> str:
    return json.dumps(context, allow_nan=False, ensure_ascii=False, separators=(",", ":"))


def _small(context: dict[str, Any]) -> dict[str, Any]:
    if _nests_deeper(context, MAX_CONTEXT_DEPTH):
        raise ValueError(f"should nest at most {MAX_CONTEXT_DEPTH} levels deep")
    if len(context_text(context).encode()) > MAX_CONTEXT_BYTES:
        raise ValueError(f"should be at most {MAX_CONTEXT_BYTES} bytes of JSON")
    return context


_AS_TEXT = BeforeValidator(_id_as_text)
Tenant = Annotated[str, _text_of(MAX_TENANT_LENGTH), _AS_TEXT]
Id = Annotated[str, _text_of(MAX_ID_LENGTH), _AS_TEXT]
QuestionId = Annotated[str, _text_of(MAX_QUESTION_ID_LENGTH), _AS_TEXT]
Skills = Annotated[tuple[Id, ...], Field(max_length=MAX_SKILLS), AfterValidator(_as_set)]
Prerequisites = Annotated[
    tuple[Id, ...], Field(max_length=MAX_PREREQUISITES), AfterValidator(_as_set)
]
Score = Annotated[float, Field(strict=True, ge=0, le=1, allow_inf_nan=False)]
Seconds = Annotated[float, Field(strict=True, ge=0, le=MAX_DURATION_S, allow_inf_nan=False)]
Hints = Annotated[int, Field(ge=0, le=MAX_HINTS)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Count = Annotated[int, Field(strict=True), BeforeValidator(_as_int)]
Time = Annotated[datetime, AwareDatetime, Field(ge=EARLIEST, lt=LATEST), BeforeValidator(_as_time)]
_OF_JSON = GetPydanticSchema(lambda _, schema_of: schema_of(dict[str, JsonValue]))
Context = Annotated[dict[str, Any], _OF_JSON, AfterValidator(_small)]


def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=ConfigDict(hide_input_in_errors=True))


def explain(errors: Sequence[Any], name: str = "") -> str:
    """Names each field at fault. It leaves the values out, since they may be personal or secret."""
    problems = []
    for problem in errors[:5]:
        field = ".".join(str(part)[:40] for part in (name, *problem["loc"][:6]) if part != "")
        message = problem["msg"].removeprefix("Value error, ")
        if problem.get("ctx", {}).get("pattern") == NO_NUL:
            message = "should not hold a NUL character"
        problems.append(f"{field}: {message}" if field else message)
    return "; ".join(problems)


def checked[T](adapter: TypeAdapter[T], value: object, name: str = "") -> T:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        raise InvalidInputError(explain(error.errors(), name)) from error


class Rule:
    """The base of dataclasses whose fields are checked against their annotations."""

    def __post_init__(self) -> None:
        for name, field in self._adapters().items():
            checked(field, getattr(self, name), name)

    @classmethod
    @cache
    def _adapters(cls) -> dict[str, TypeAdapter[Any]]:
        hints = get_type_hints(cls, include_extras=True)
        return {name: adapter(kind) for name, kind in hints.items()}
