"""What a statement says besides who scored what. A detail that cannot be read is left out."""

import re
from contextlib import suppress
from datetime import timedelta

from pydantic import TypeAdapter, ValidationError

from learntrace.types import fields
from learntrace.types.ids import shortened
from learntrace.types.inputs import MAX_OPTIONS
from learntrace.types.records import Description, choice_of, plain_text
from learntrace.xapi.shapes import Activity, Definition, Result, Statement

HINTS = "urn:learntrace:hints"
_DURATION = TypeAdapter(timedelta)
_AS_A_DATE = re.compile(r"P(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):([\d.]+)")


def choice(question: Activity, response: object) -> str | None:
    """What a student wrote freely is no option, and may be personal."""
    kind = question.definition and question.definition.interaction_type
    if kind not in (None, "choice", "true-false", "numeric") or not isinstance(response, str | int):
        return None
    return choice_of(str(response).split("[,]"))


def seconds(duration: object) -> float | None:
    if isinstance(duration, str):
        with suppress(ValidationError):
            spelt = _AS_A_DATE.sub(r"P\1Y\2M\3DT\4H\5M\6S", duration)
            length = _DURATION.validate_python(spelt).total_seconds()
            return length if 0 <= length <= fields.MAX_DURATION_S else None
    return None


def hints(result: Result) -> int | None:
    count = result.extensions.get(HINTS) if isinstance(result.extensions, dict) else None
    return count if type(count) is int and 0 <= count <= fields.MAX_HINTS else None


def course(statement: Statement) -> str | None:
    """Moodle's and Open edX's go by the id that an LTI launch gives them."""
    for one in statement.parents:
        if own := re.search(r"/course/(?:view\.php\?id=(\d+)|([^/?]+:.+))$", one.id or ""):
            return shortened(own[1] or own[2], fields.MAX_ID_LENGTH)
        if one.id and one.definition and str(one.definition.type).endswith("/course"):
            return shortened(one.id, fields.MAX_ID_LENGTH)
    return None


def description(question: Activity) -> Description | None:
    definition = question.definition or Definition()
    listed = definition.choices if isinstance(definition.choices, list) else []
    choices = {
        id_: words(one.get("description")) or id_
        for one in listed[:MAX_OPTIONS]
        if isinstance(one, dict) and (id_ := choice_of([plain_text(str(one.get("id", ""))) or ""]))
    }
    match definition.interaction_type, definition.correct_responses_pattern:
        case "true-false", _:
            options: int | None = 2
        case "choice", [str(key)] if "[,]" not in key and len(choices) > 1:
            options = len(choices)
        case _:
            options = None
    text = words(definition.description) or words(definition.name)
    return Description(text, options, choices or None) if text or options or choices else None


def words(by_language: object) -> str | None:
    texts = by_language.values() if isinstance(by_language, dict) else ()
    return next(filter(None, map(plain_text, texts)), None)
