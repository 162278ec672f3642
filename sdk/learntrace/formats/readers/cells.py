"""What a cell's text means. Columns have few distinct values, so each is read only once."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress

import msgspec
import polars as pl

from learntrace.formats.options import DecimalMark, Ids
from learntrace.formats.readers.files import WRONG_ENCODING
from learntrace.types import fields
from learntrace.types.errors import InvalidInputError
from learntrace.types.ids import shortened

MAX_VALUE_LENGTH = 100
DECIMALS_OR_THOUSANDS = "could have decimals or thousands; give --decimal-mark point or comma"

_MISSING = [
    "-",
    "--",
    "\u2013",
    "\u2014",
    ".",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "nat",
    "null",
    "none",
    "\\n",
]
_YES = (
    "true t yes y correct right wahr ja richtig vrai oui verdadero verdadeiro vero waar sí si sim"
)
_NO = "false f no n incorrect wrong falsch nein faux non falso onwaar nee não"
_TRUTH = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys(_NO.split(), 0.0)

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")
ONE_GROUP = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,'\u2019\s])[0-9]{3}(\1[0-9]{3})*([.,][0-9]+)?")
_NUMBERS = re.compile(r"[0-9]+(?:([ ,;_])\s*[0-9]+)+")
_QUOTED = r'"(?:[^"\\]|\\.)*"' r"|'(?:[^'\\]|\\.)*'"
_CLOCK = re.compile(r"(?:1899-12-3[01] )?([0-9]{1,4}):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)")


def missing(column: str) -> pl.Expr:
    """Never for ids, where NA may be somebody's."""
    return pl.col(column).str.to_lowercase().is_in(_MISSING).fill_null(True)


def read_column(
    rows: pl.DataFrame, column: str, read: Callable[[str], object], kind: pl.DataType
) -> pl.Series:
    """Reads a column. `read` gives None for a faulty cell, and raises for an ambiguous one."""
    if not rows[column].count():
        return pl.repeat(None, rows.height, dtype=kind, eager=True)
    texts = rows[column].drop_nulls().unique(maintain_order=True)
    values = []
    for text in texts.to_list():
        try:
            values.append(read(text))
        except InvalidInputError as error:
            raise _unclear(rows.filter(pl.col(column) == text), column, str(error)) from error
    meanings = pl.DataFrame([texts, pl.Series("meaning", values, kind)])
    return rows.select(column).join(meanings, column, "left", maintain_order="left")["meaning"]


def stop_at_first(rows: pl.DataFrame, column: str, complaint: str) -> None:
    if rows.height:
        raise _unclear(rows, column, complaint)


def _unclear(rows: pl.DataFrame, column: str, complaint: str) -> InvalidInputError:
    return InvalidInputError(f"line {rows['line'][0]}: {rows[column][0][:60]!r} {complaint}")


def require_decoded(rows: pl.DataFrame, *columns: str) -> None:
    garbled = rows.filter(pl.any_horizontal(pl.col(columns).str.contains("\ufffd", literal=True)))
    if garbled.height:
        raise InvalidInputError(f"line {garbled['line'][0]}: {WRONG_ENCODING}")


def score(text: str) -> float | None:
    """1 or 0 for a word such as yes or incorrect; otherwise the number, such as 0,5 or 50%."""
    if (word := _TRUTH.get(text.lower())) is not None:
        return word
    if text.endswith("%"):
        percent = decimal(text[:-1].rstrip())
        return None if percent is None else percent / 100
    earned, slash, possible = text.partition("/")
    if slash:
        above, below = decimal(earned.strip()), decimal(possible.strip())
        return above / below if above is not None and below else None
    return decimal(text)


def decimal(text: str) -> float | None:
    """A number too small to have thousands, so that a comma is its decimal mark."""
    if len(text) > MAX_VALUE_LENGTH:
        return None
    text = unicodedata.normalize("NFKC", text).replace(",", ".").replace("\u2212", "-")
    return float(text) if _NUMBER.fullmatch(text) else None


def number(text: str, mark: DecimalMark | None, semicolons: bool) -> float | None:
    """A number that may have thousands. Files with semicolons usually have decimal commas."""
    if ONE_GROUP.fullmatch(text):
        used = DecimalMark.COMMA if "," in text else DecimalMark.POINT
        if mark is None and semicolons != (used is DecimalMark.COMMA):
            raise InvalidInputError(DECIMALS_OR_THOUSANDS)
        if mark in (None, used):
            return decimal(text)
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    return decimal(text)


def count(text: str) -> float | None:
    """A count, so that any mark before three digits sets off thousands."""
    return number(text, DecimalMark.POINT if "," in text else DecimalMark.COMMA, semicolons=False)


def seconds(text: str, number: Callable[[str], float | None]) -> float | None:
    """The seconds in 0:01:30, 90 or 90 s."""
    if clock := _CLOCK.fullmatch(text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
    return number(re.sub(r"\s?(s|secs?|seconds?)$", "", text))


def skills_of(rows: pl.DataFrame, column: str, separator: str | None) -> pl.Series:
    """The skills in a list, or between separators. With none chosen, another than | stops it."""
    alone = set() if separator else set(rows[column].drop_nulls().unique())

    def skills(text: str) -> list[str]:
        text = unicodedata.normalize("NFC", text)  # macOS may store accents apart
        names = listed(text, bare=not separator)
        if names is None:
            names = [] if text.lower() in _MISSING else text.split(separator or "|")
            if not separator and (other := _other_separator(text, alone)):
                raise InvalidInputError(
                    f"may be several skills; give --skill-separator {other!r} to split it, or "
                    "--skill-separator '|' to keep it whole"
                )
        return sorted({shortened(name.strip(), fields.MAX_ID_LENGTH) for name in names} - {""})

    require_decoded(rows, column)
    return read_column(rows, column, skills, pl.List(pl.String))


def listed(text: str, *, bare: bool = True) -> list[str] | None:
    """A list as JSON, Python, NumPy or PostgreSQL writes it; or, if `bare`, without quotes."""
    if text[0] + text[-1] not in ("[]", "{}"):
        return None
    with suppress(msgspec.DecodeError, RecursionError):
        return [str(name) for name in msgspec.json.decode(text, type=list[str | int])]
    inside = text[1:-1]
    # One name may stand in brackets, as Cognitive Tutor's "[SkillRule: Add; {a, b}]" does.
    if re.search(r"[][{};|]" if bare else r"[^,\s]", re.sub(_QUOTED, "", inside)):
        return None
    items = re.findall(
        r"[0-9.]+" if _NUMBERS.fullmatch(inside.strip()) else rf"{_QUOTED}|[^,\s][^,]*", inside
    )
    return [
        re.sub(r"\\(.)", r"\1", item[1:-1]) if re.fullmatch(_QUOTED, item) else item
        for item in items
    ]


def _other_separator(text: str, alone: set[str]) -> str | None:
    if numbers := _NUMBERS.fullmatch(text):
        return numbers[1]
    for mark in (";", "~~", "\n"):
        if mark in text:
            return mark
    for mark in ",/+&":  # names hold these too, so a part must be known by itself
        if mark in text and not alone.isdisjoint(map(str.strip, text.split(mark))):
            return mark
    return None


def plain_ids(rows: pl.DataFrame, columns: Iterable[str], ids: Ids | None) -> pl.DataFrame:
    """pandas saves a column of whole numbers that has gaps as 13.0, and another without as 13."""
    for column in columns if ids is not Ids.EXACT else ():
        is_float = rows[column].str.contains(r"^[0-9]+\.0$")
        if ids is Ids.WHOLE:
            rows = rows.with_columns(pl.col(column).str.replace(r"^([0-9]+)\.0$", "${1}"))
        elif is_float.any() and is_float.all():
            complaint = "may be a whole number; give --ids whole to read it so, or --ids exact"
            stop_at_first(rows.filter(is_float), column, complaint)
    return rows
