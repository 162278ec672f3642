"""Reads a table's column of times."""

from datetime import timedelta
from functools import cache, cached_property
from zoneinfo import available_timezones

import polars as pl

from learntrace.formats.options import Dates, ReadOptions
from learntrace.formats.readers.cells import decimal, missing, read_column, stop_at_first
from learntrace.formats.readers.table import Columns, Table
from learntrace.formats.readers.time_text import DAY_AND_MONTH, IF_NO_DATES, read_times
from learntrace.formats.report import FileReport
from learntrace.types.errors import InvalidInputError

_TIME_FIELDS = ("time", "date", "started")
_known_zones = cache(available_timezones)


def no_time(column: str) -> pl.Expr:
    return missing(column) | pl.col(column).str.contains(r"^0+([.,]0+)?$")


class TimeReader:
    """All the dates of one table share an order of day and month."""

    def __init__(self, table: Table, columns: Columns, options: ReadOptions, report: FileReport):
        self._table, self._options, self._report = table, options, report
        self._columns = {field: columns[field] for field in _TIME_FIELDS if field in columns}
        self._dates = options.dates
        self._unit: int | None = None

    def read(self, rows: pl.DataFrame, column: str, zones: pl.Series | None = None) -> pl.DataFrame:
        """`occurred_at`, and `written`: the same in microseconds, before any zone is assumed."""
        text = pl.when(~no_time(column)).then(pl.col(column))
        if self._dates is Dates.ELAPSED:
            elapsed = read_column(rows, column, decimal, pl.Float64()) * 1000
            untimed = pl.lit(None, pl.Datetime("us", "UTC"))
            return pl.select(written=elapsed.cast(pl.Int64, strict=False), occurred_at=untimed)
        if self._dates is not Dates.EXCEL:
            self._require_one_unit(rows, column)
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

    def _require_one_unit(self, rows: pl.DataFrame, column: str) -> None:
        """Unix time has 9 or 10 digits in seconds, and three more for each finer unit."""
        digits = pl.col(column).str.extract(r"^([0-9]{9,19})(?:[.,][0-9]+)?$")
        length = digits.str.len_bytes().cast(pl.Int64)
        numbers = rows.select("line", column, digits=digits, unit=length // 3, rest=length % 3)
        if len(numbers := numbers.filter(pl.col("rest") < 2)):
            self._unit = self._unit or numbers["unit"][0]
            too_early = (pl.col("rest") == 0) & (pl.col("digits") < "63")  # before 1990
            odd = numbers.filter((pl.col("unit") != self._unit) | too_early)
            stop_at_first(
                odd, column, f"is not a Unix time like the column's others; {IF_NO_DATES}"
            )

    def _with_other_spellings(self, times: pl.DataFrame) -> pl.DataFrame:
        times = times.with_columns(pl.when(pl.coalesce("utc", "local").is_null()).then("text"))
        if not times["text"].count():
            return times
        if self._dates is None and times["text"].str.contains(DAY_AND_MONTH).any():
            self._dates = self._shown_order
        read = read_times(times, self._dates)
        return times.with_columns(pl.col(column.name).fill_null(column) for column in read)

    @cached_property
    def _shown_order(self) -> Dates | None:
        """The order of day and month, if some date in the file can be read in only one way."""
        proof: dict[Dates, str] = {}
        for rows in self._table.chunks(self._columns):
            for column in self._columns:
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
