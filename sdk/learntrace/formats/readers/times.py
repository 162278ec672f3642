"""Reads a table's column of times."""

from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from zoneinfo import available_timezones

import polars as pl

from learntrace.formats.options import Dates, ReadOptions
from learntrace.formats.readers.cells import MAX_VALUE_LENGTH, converted, missing
from learntrace.formats.readers.table import Table
from learntrace.formats.readers.time_text import DAY_AND_MONTH, read_time
from learntrace.formats.report import FileReport
from learntrace.types.errors import InvalidInputError

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_PLAIN_CLOCK = (
    r"^([^:]+[./ -][^:]+[./ -][0-9]+),? +([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?"
    r"(?: ?([AaPp])[Mm])?$"
)
_known_zones = cache(available_timezones)


class TimeReader:
    """`places` are the columns whose dates share one spelling."""

    def __init__(self, table: Table, places: list[int], options: ReadOptions, report: FileReport):
        self._table, self._places, self._options, self._report = table, places, options, report
        self._dates = options.dates

    def read(self, rows: pl.DataFrame, column: str, zones: pl.Series | None = None) -> pl.DataFrame:
        """`occurred_at`, and `written`: the same in microseconds, before any zone is assumed."""
        text = pl.when(~missing(column)).then(pl.col(column))
        iso = pl.when(text.str.contains(r"^[0-9]{4}-")).then(
            text.str.replace(" ", "T", literal=True)
        )
        seconds = pl.when(text.str.contains(r"^1[0-9]{9}$")).then(text.str.to_integer(strict=False))
        times = rows.lazy().select("line", text=text, iso=iso, seconds=seconds)
        zoned = pl.col("iso").str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False)
        times = times.with_columns(utc=pl.coalesce(zoned.dt.epoch("us"), pl.col("seconds") * 10**6))
        naive = pl.when(pl.col("utc").is_null()).then("iso")
        local = naive.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
        read = self._with_other_spellings(times.with_columns(local=local.dt.epoch("us")).collect())
        utc = read["utc"].cast(pl.Datetime("us", "UTC"))
        if read["local"].count():
            utc = utc.fill_null(self._in_utc(read["local"].cast(pl.Datetime("us")), zones))
        return pl.DataFrame({"occurred_at": utc, "written": read["utc"].fill_null(read["local"])})

    def _with_other_spellings(self, times: pl.DataFrame) -> pl.DataFrame:
        unread = pl.col("utc").is_null() & pl.col("local").is_null()
        times = times.with_columns(text=pl.when(unread).then("text"))
        if not times["text"].count():
            return times
        if self._dates is None and times["text"].str.contains(DAY_AND_MONTH).any():
            self._dates = self._shown_order
        # Few dates are distinct, so a plain clock is read apart from its date, and all at once.
        day, hour, minute, second, half = (
            times["text"].str.extract_groups(_PLAIN_CLOCK).struct.unnest()
        )
        times = times.with_columns(text=day.fill_null(times["text"]))
        hours = (
            pl.when(half.is_null())
            .then(hour.cast(pl.Int64))
            .otherwise(hour.cast(pl.Int64) % 12 + 12 * half.is_in(["p", "P"]).cast(pl.Int64))
        )
        seconds = (hours * 60 + minute.cast(pl.Int64)) * 60 + second.cast(pl.Int64).fill_null(0)
        packed = converted(times, "text", self._packed, pl.Int64())
        return times.with_columns(
            utc=pl.when(packed % 2 == 1).then(packed // 2).otherwise("utc"),
            local=pl.when(packed % 2 == 0)
            .then(packed // 2 + seconds.fill_null(0) * 10**6)
            .otherwise("local"),
        )

    def _packed(self, text: str) -> int | None:
        """Twice the microseconds, plus one if the text has a zone."""
        time = read_time(text, self._dates) if len(text) <= MAX_VALUE_LENGTH else None
        if time is None:
            return None
        return (time - _EPOCH.replace(tzinfo=time.tzinfo and UTC)) // _MICROSECOND * 2 + bool(
            time.tzinfo
        )

    @cached_property
    def _shown_order(self) -> Dates | None:
        """The order of day and month, if some date in the file can be read in only one way."""
        proof: dict[Dates, str] = {}
        columns = {f"time{place}": place for place in self._places}
        for rows in self._table.chunks(columns):
            for column in columns:
                parts = rows[column].str.extract_groups(DAY_AND_MONTH).struct.unnest()
                first, second = (parts.to_series(index).cast(pl.Int8) for index in (0, 1))
                for order, day, month in (
                    (Dates.DAY_FIRST, first, second),
                    (Dates.MONTH_FIRST, second, first),
                ):
                    found = rows.filter(day.is_between(13, 31) & month.is_between(1, 12))
                    if found.height:
                        proof.setdefault(order, f"line {found['line'][0]} ({found[column][0]!r})")
        if len(proof) > 1:
            raise InvalidInputError(
                f"{proof[Dates.DAY_FIRST]} is day-first, but {proof[Dates.MONTH_FIRST]} is "
                "month-first; mend the file, or give --dates to refuse the others"
            )
        return next(iter(proof), None)

    def _in_utc(self, local: pl.Series, zones: pl.Series | None) -> pl.Series:
        utc = pl.Series([None], dtype=pl.Datetime("us", "UTC")).new_from_index(0, len(local))
        if zones is not None:
            for zone in _known_zones().intersection(zones.unique()):
                utc = _from_zone(local, zone).zip_with(zones.eq_missing(zone), utc)
        if self._options.timezone is None and utc.count() < local.count():
            self._report.note("times that name no zone are read as UTC; --timezone names another")
        return utc.fill_null(_from_zone(local, self._options.timezone or "UTC"))


def _from_zone(local: pl.Series, zone: str) -> pl.Series:
    """An hour that the clocks repeat is its first passing; one that they skip is the next."""
    exact, later = (
        time.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        for time in (local, local + timedelta(hours=1))
    )
    return exact.fill_null(later).dt.convert_time_zone("UTC")
