"""Reads one time, as people and programs spell it."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta, timezone

from learntrace.formats.options import Dates
from learntrace.types.errors import InvalidInputError

# English, French, German, Spanish, Portuguese, Italian and Dutch, without accents.
_MONTHS = [
    "january janvier januar janner enero janeiro gennaio januari",
    "february fevrier februar febrero fevereiro febbraio februari",
    "march mars marz mrz marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juin juni junio junho giugno",
    "july juillet juli julio julho luglio",
    "august aout agosto augustus",
    "september septembre septiembre setembro settembre",
    "october octobre oktober octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december decembre dezember diciembre dezembro dicembre",
]
_MONTH_OF = {
    name[:length]: month
    for month, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for length in (3, 4, len(name))
    if name[:length] != "jui"
}

DAY_AND_MONTH = r"^(?:[^\d\s]+\s+)?([0-9]{1,2})[./-] ?([0-9]{1,2})[./-] ?([0-9]{4}|[0-9]{2})\b"
_DAY_AND_MONTH = re.compile(DAY_AND_MONTH)
_YEAR_FIRST = re.compile(r"([0-9]{4})[./\-年] ?([0-9]{1,2})[./\-月] ?([0-9]{1,2})[.日]?")
_CLOCK = re.compile(
    r"t?(?<![0-9])(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]+))?)?"
    r"(?:\s*(?P<half>[ap])\.?\s?m\b\.?)?"
    r"(?:\s*(?P<utc>z|utc|gmt)\b)?(?:\s*(?P<sign>[+-])(?P<hours>[0-9]{1,2}):?(?P<minutes>[0-9]{2})?)?"
    r"(?P<rest>.*)"
)
_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?(e\+?[0-9]{1,2})?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXCEL_EPOCH = datetime(1899, 12, 30)


def read_time(text: str, dates: Dates | None) -> datetime | None:
    """The time, with its zone if it names one, or None if it is no time."""
    text = text.lower().strip()
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    try:
        if _NUMBER.fullmatch(text):
            return _from_number(text, dates)
        if re.match(r"[0-9]{8}t", text):
            return datetime.fromisoformat(text.upper())
        clock = _CLOCK.search(text)
        if clock is None:
            return _day(text, dates)
        # What follows may be the year, but not a zone such as CST, which has several meanings.
        rest = re.fullmatch(r"(?:uhr|h|\(.*\)|\[.*\])|([0-9]{4})?", clock["rest"].strip())
        day = rest and _day(f"{text[: clock.start()]} {rest[1] or ''}".strip(" ,"), dates)
        return _at(day, clock) if day else None
    except InvalidInputError:
        raise
    except ValueError, OverflowError:
        return None


def _from_number(text: str, dates: Dates | None) -> datetime | None:
    value = float(text.replace(",", "."))
    if dates is Dates.EXCEL:
        return _EXCEL_EPOCH + timedelta(seconds=round(value * 86_400))
    if re.fullmatch(r"(19|20)([0-9]{6}|[0-9]{12})", text):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    if "e" in text and len(text) < 14:
        raise InvalidInputError("is a time that a spreadsheet has rounded; export the file again")
    for per_second in (1, 10**3, 10**6, 10**9):
        if 1e8 <= value / per_second < 1e10:
            return _EPOCH + timedelta(microseconds=round(value * (10**6 / per_second)))
    if value <= 0:
        return None
    raise InvalidInputError(
        "is neither a date nor Unix time; give --dates excel if it counts days as spreadsheets "
        "do, or --column time= to go by the order of the rows"
    )


def _day(text: str, dates: Dates | None) -> datetime | None:
    if year_first := _YEAR_FIRST.fullmatch(text):
        return datetime(int(year_first[1]), int(year_first[2]), int(year_first[3]))
    if numeric := _DAY_AND_MONTH.fullmatch(text):
        day, month = int(numeric[1]), int(numeric[2])
        if dates is Dates.MONTH_FIRST:
            day, month = month, day
        elif dates is not Dates.DAY_FIRST and day != month and max(day, month) <= 12:
            raise InvalidInputError(
                "could be day-first or month-first; give --dates day-first or --dates month-first"
            )
        return datetime(_year(numeric[3]), month, day)
    # The last such word, since "mar" is also a Tuesday.
    months = [_MONTH_OF[word] for word in re.findall("[a-z]+", text) if word in _MONTH_OF]
    numbers = re.findall("[0-9]+", text)
    if not months or len(numbers) != 2:
        return None
    day_text, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return datetime(_year(year), months[-1], int(day_text))


def _year(text: str) -> int:
    year = int(text)
    return year if len(text) != 2 else year + (2000 if year < 69 else 1900)


def _at(day: datetime, clock: re.Match[str]) -> datetime:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    zone = UTC if clock["utc"] else None
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(offset if clock["sign"] == "+" else -offset)
    microsecond = int((clock["fraction"] or "")[:6].ljust(6, "0"))
    minute, second = int(clock["minute"]), int(clock["second"] or 0)
    return datetime(day.year, day.month, day.day, hour, minute, second, microsecond, zone)
