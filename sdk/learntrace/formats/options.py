"""What a file cannot say about itself."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from math import inf
from zoneinfo import available_timezones

from learntrace.types.errors import InvalidInputError


class Dates(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"
    EXCEL = "excel"
    ELAPSED = "elapsed"


class Ids(StrEnum):
    WHOLE = "whole"
    EXACT = "exact"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the command-line option of the same name; see docs/reference/files.md."""

    columns: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None
    dates: Dates | None = None
    decimal_mark: DecimalMark | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    max_score: float | None = None
    skill_separator: str | None = None
    ids: Ids | None = None
    student: str | None = None
    live_slots: tuple[int, ...] = ()
    source: str | None = None
    quiz: str | None = None
    kc_model: str | None = None
    xapi_site: str | None = None
    xapi_verbs: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.timezone is not None and self.timezone not in available_timezones():
            raise InvalidInputError(
                f"--timezone {self.timezone!r} is unknown; give a name such as Europe/Berlin or UTC"
            )
        if self.max_score is not None and not 0 < self.max_score < inf:
            raise InvalidInputError("--max-score should be a number above 0")
        if self.skill_separator == "":
            raise InvalidInputError("--skill-separator should not be empty")
        try:
            codecs.lookup(self.encoding)
        except LookupError as error:
            raise InvalidInputError(
                f"--encoding {self.encoding!r} is unknown; give a name such as cp1252 or utf-16"
            ) from error
