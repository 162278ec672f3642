"""Times that are not ISO 8601: finds their parts, and leaves reading them to `strptime`.

dateutil cannot do this: it guesses the order of day and month, takes missing parts from today,
and reverses the sign of JavaScript's GMT+0100.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache, partial

import polars as pl

from learntrace.formats.options import Dates
from learntrace.formats.readers.cells import MAX_VALUE_LENGTH, read_column, stop_at_first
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

IF_NO_DATES = (
    "give --dates elapsed if the column counts from some start, --dates excel if it counts days "
    "as spreadsheets do, or --column time= to go by the order of the rows"
)
DAY_AND_MONTH = r"^(?:[^\d\s]+\s+)?([0-9]{1,2})[./-] ?([0-9]{1,2})[./-] ?([0-9]{4}|[0-9]{2})\b"
_YEAR_FIRST = r"[0-9]{4}[./\-年] ?[0-9]{1,2}[./\-月] ?[0-9]{1,2}[.日]?"
# The year may follow the clock, but not a zone such as CST, which has several meanings.
_CLOCK = (
    r"(?i)^(?<clock>[0-9]{1,2}:[0-9]{2}(?::[0-5][0-9](?:[.,][0-9]+)?)?)\s*"
    r"(?:(?<half>[ap])\.?\s?m\.?\s*)?(?:(?<zone>z|utc|gmt)\s*)?"
    r"(?:(?<hours>[+-][0-9]{1,2}):?(?<minutes>[0-9]{2})?\s*)?"
    r"(?:uhr|h|\(.*\)|\[.*\]|(?<year>[0-9]{4}))?$"
)
_NUMBER = r"^-?[0-9]+([.,][0-9]+)?([eE]\+?[0-9]{1,2})?$"
_BASIC_ISO = r"^([0-9]{8}[Tt]|(19|20)([0-9]{6}|[0-9]{12})$)"
_HALF_DAY = 12 * 3600 * 10**6
_EXCEL_EPOCH = -25_569 * 86_400  # 30 December 1899
_EXCEL_LAST_DAY = 2_958_465


def read_times(rows: pl.DataFrame, dates: Dates | None) -> pl.DataFrame:
    """The microseconds in `text`: as `utc` if it names a zone, and otherwise as `local`."""
    text = pl.col("text")
    foreign = pl.when(text.str.len_bytes() > text.str.len_chars()).then(text)
    tidy = foreign.str.normalize("NFKC").fill_null(text).str.strip_chars()
    rows = rows.select("line", pl.when(text.str.len_chars() <= MAX_VALUE_LENGTH).then(tidy))
    numeric, basic = text.str.contains(_NUMBER), text.str.contains(_BASIC_ISO)
    if dates is not Dates.EXCEL:
        numeric &= ~basic
    rows = rows.with_columns(
        number=pl.when(numeric).then(text),
        basic=pl.when(basic & ~numeric).then(text),
        text=pl.when(~basic & ~numeric).then(text),
    )
    extended = read_column(rows, "basic", _extended_iso, pl.String())
    times = _from_day_and_clock(rows.select("line", text.fill_null(extended)), dates)
    value = rows["number"].str.replace(",", ".").cast(pl.Float64)
    if dates is Dates.EXCEL:
        seconds = (value * 86_400).round().cast(pl.Int64, strict=False) + _EXCEL_EPOCH
        local = pl.when(value.abs() <= _EXCEL_LAST_DAY).then(seconds * 10**6)
        return times.with_columns(pl.col("local").fill_null(local))
    return times.with_columns(pl.col("utc").fill_null(_from_unix(rows.with_columns(value=value))))


def _extended_iso(text: str) -> str | None:
    with suppress(ValueError):
        clock = text[8:].upper().removeprefix("T") or "00"
        return datetime.fromisoformat(f"{text[:8]}T{clock}").isoformat()
    return None


def _from_unix(rows: pl.DataFrame) -> pl.Series:
    number, value = pl.col("number"), pl.col("value")
    stop_at_first(
        rows.filter(number.str.contains("[eE]"), number.str.len_chars() < 14),
        "number",
        "is a time that a spreadsheet has rounded; export the file again",
    )
    utc = pl.coalesce(
        pl.when(value.is_between(1e8 * unit, 1e10 * unit, "left")).then(value * (10**6 / unit))
        for unit in (1, 10**3, 10**6, 10**9)
    )
    rows = rows.with_columns(utc=utc.round().cast(pl.Int64))
    stop_at_first(
        rows.filter(value > 0, pl.col("utc").is_null()),
        "number",
        f"is neither a date nor Unix time; {IF_NO_DATES}",
    )
    return rows["utc"]


def _from_day_and_clock(rows: pl.DataFrame, dates: Dates | None) -> pl.DataFrame:
    """Few days are distinct, so each is read once, apart from the clock that follows it."""
    tail = rows["text"].str.extract(r"[0-9]+:[0-9]{2}.*", 0)
    clock, half, zone, hours, minutes, year = tail.str.extract_groups(_CLOCK).struct.unnest()
    day = rows["text"].str.strip_suffix(tail.fill_null("")).str.strip_chars_end(" ,")
    whole = pl.concat_str(day, year, separator=" ", ignore_nulls=True)
    rows = rows.with_columns(day=pl.when(tail.is_null() | clock.is_not_null()).then(whole))
    midnight = read_column(rows, "day", partial(_day, dates=dates), pl.Date()).dt.epoch("us")
    time = _microseconds(clock.str.replace(",", ".", literal=True))
    afternoon = half.is_in(["p", "P"]).cast(pl.Int64) * _HALF_DAY
    written = midnight + (time % _HALF_DAY + afternoon).fill_null(time)
    offset = _microseconds(hours.str.slice(1) + ":" + minutes.fill_null("00"))
    utc = pl.when(hours.str.starts_with("-")).then(written + offset).otherwise(written - offset)
    zoned = zone.is_not_null() | hours.is_not_null()
    return pl.select(utc=pl.when(zoned).then(utc), local=pl.when(~zoned).then(written))


def _microseconds(clock: pl.Series) -> pl.Series:
    """Zero where there is no clock, and null for a faulty one."""
    whole = pl.when(clock.str.len_bytes() > len("00:00")).then(clock).otherwise(clock + ":00")
    time = whole.str.to_time("%H:%M:%S%.f", strict=False, cache=False).cast(pl.Int64) // 1000
    return pl.select(pl.when(clock.is_null()).then(0).otherwise(time)).to_series()


@lru_cache(maxsize=10_000)
def _day(text: str, dates: Dates | None) -> date | None:
    letters = unicodedata.normalize("NFKD", text.lower().strip(" ,"))
    text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    text = re.sub(r"(?<![a-z]) *t$", "", text)  # ISO's T
    numbers = re.findall("[0-9]+", text)
    if re.fullmatch(_YEAR_FIRST, text):
        order = "%Y %m %d"
    elif re.fullmatch(DAY_AND_MONTH, text):
        order = "%m %d %Y" if dates is Dates.MONTH_FIRST else "%d %m %Y"
        low, high = sorted(map(int, numbers[:2]))
        if dates not in (Dates.DAY_FIRST, Dates.MONTH_FIRST) and low < high <= 12:
            raise InvalidInputError(
                "could be day-first or month-first; give --dates day-first or --dates month-first"
            )
    elif months := [_MONTH_OF[word] for word in re.findall("[a-z]+", text) if word in _MONTH_OF]:
        numbers.append(str(months[-1]))  # the last such word, since "mar" is also a Tuesday
        order = "%Y %d %m" if len(numbers[0]) == 4 else "%d %Y %m"
    else:
        return None
    for pattern in (order, order.replace("Y", "y")):
        with suppress(ValueError):
            return date.strptime(" ".join(numbers), pattern)
    return None
