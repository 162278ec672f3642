import pytest

from learntrace import InvalidInputError
from learntrace.formats import ReadOptions, read_history
from learntrace.formats.options import Dates
from tests.formats.support import report_of, utc


@pytest.fixture
def timed(write):
    def timed(*times):
        rows = (f's{number},q,1,"{time}"\n' for number, time in enumerate(times))
        return write("student,question,correct,timestamp\n" + "".join(rows))

    return timed


def times_in(path, **options):
    return read_history(path, ReadOptions(**options))["occurred_at"].to_list()


def test_spellings_of_one_time(timed):
    spellings = [
        "2024-03-20T15:04:00Z",
        "2024-03-20 15:04:00.0",
        "2024-03-20 16:04:00+01",
        "2024-03-20 10:04:00 -0500",
        "2024-03-20 15:04:00 UTC",
        "2024-03-20T15:04",
        "2024/3/20 15:04",
        "2024-03-20T11:34-03:30",
        "20240320T150400Z",
        "20240320T1604+0100",
        "20240320150400",
        "20.03.2024 15:04",
        "20/03/24, 3:04 p.m.",
        "20 March 2024  3:04 PM",
        "March 20th, 2024 at 3:04pm",
        "20-Mar-24 15:04",
        "20. März 2024 15:04 Uhr",
        "mercredi 20 mars 2024, 15:04",
        "20 de marzo de 2024 15:04",
        "Wed, 20 Mar 2024 15:04:00 GMT",
        "Wed Mar 20 2024 16:04:00 GMT+0100 (Central European Time)",
        "Wed Mar 20 15:04:00 2024",
        "2024年3月20日 15:04",
        "1710947040",
        "1710947040.0",
    ]
    found = dict(zip(spellings, times_in(timed(*spellings)), strict=True))
    assert found == dict.fromkeys(spellings, utc(2024, 3, 20, 15, 4))


def test_twelve_o_clock(timed):
    path = timed("1 May 2024 12:10 AM", "1 May 2024 12:10 PM")
    assert times_in(path) == [utc(2024, 5, 1, 0, 10), utc(2024, 5, 1, 12, 10)]


def test_two_digit_years_turn_at_69(timed):
    path = timed("12/31/68", "12/31/69")
    assert times_in(path) == [utc(2068, 12, 31), utc(1969, 12, 31)]


def test_fractions_of_a_second_are_kept(timed):
    for time in ("20.03.2024 15:04:05,25", "1710947045250", "1710947045.25"):
        assert times_in(timed(time)) == [utc(2024, 3, 20, 15, 4, 5, 250_000)]


def test_unix_time_that_a_spreadsheet_rounded_is_stopped(timed):
    with pytest.raises(InvalidInputError, match=r"line 3: '1.71E\+12' .* rounded"):
        times_in(timed("1710947040000", "1.71E+12"))


def test_day_or_month_first_is_never_guessed(timed):
    path = timed("03/03/2024", "01/02/2024")
    with pytest.raises(InvalidInputError, match=r"line 3: '01/02/2024'.*--dates"):
        times_in(path)
    assert times_in(path, dates=Dates.DAY_FIRST)[1] == utc(2024, 2, 1)
    assert times_in(path, dates=Dates.MONTH_FIRST)[1] == utc(2024, 1, 2)


def test_one_clear_date_settles_the_file_however_late_it_comes(timed):
    assert times_in(timed(*["01/02/2024"] * 30_000, "01/13/2024"))[0] == utc(2024, 1, 2)


def test_a_file_with_both_orders_is_stopped(timed):
    with pytest.raises(InvalidInputError, match=r"line 2 .* day-first, but line 3"):
        times_in(timed("13/01/2024", "01/13/2024"))


def test_timezone_applies_only_where_none_is_named(timed):
    skipped_hour, repeated_hour = "2024-03-31 02:30:00", "2024-10-27 02:30:00"
    path = timed("2024-07-01 12:00:00", "2024-07-01T12:00:00Z", skipped_hour, repeated_hour)
    assert times_in(path, timezone="Europe/Berlin") == [
        utc(2024, 7, 1, 10),
        utc(2024, 7, 1, 12),
        utc(2024, 3, 31, 1, 30),
        utc(2024, 10, 27, 0, 30),
    ]
    assert any("read as UTC" in note for note in report_of(path).notes)
    with pytest.raises(InvalidInputError, match="--timezone"):
        ReadOptions(timezone="Mars/Olympus")


def test_small_numbers_are_serial_days_only_on_request(timed):
    path = timed("45371.5")
    with pytest.raises(InvalidInputError, match="--dates excel"):
        times_in(path)
    assert times_in(path, dates=Dates.EXCEL) == [utc(2024, 3, 20, 12)]
    assert report_of(timed("1e99", "20240320"), dates=Dates.EXCEL).count("refused") == 2


def test_faulty_times_are_refused(timed):
    faulty = ["2024-02-30", "10:30", "2024-03-20 15:04 CST", "soon", "0001-01-01", "9999-12-31"]
    faulty += ["March 2024", "20.03.2024 24:30", "20.03.2024 15:04+25", "20241340", "-5"]
    report = report_of(timed(*faulty), timezone="Asia/Tokyo")
    assert (report.taken, report.count("refused")) == (0, len(faulty))


def test_date_and_time_in_two_columns(write):
    path = write("student,question,correct,Date,Time\na,q,1,20.03.2024,15:04\n")
    assert times_in(path) == [utc(2024, 3, 20, 15, 4)]


def test_a_students_rows_swap_places_into_the_order_of_folding(write):
    history = read_history(
        write(
            "student,question,correct,time\n"
            "a,late,1,2024-01-02\nb,only,1,2024-01-09\na,tie2,1,2024-01-01\n"
            "a,tie1,1,2024-01-01\na,untimed,1,\n"
        )
    )
    assert history["question_id"].to_list() == ["untimed", "only", "tie2", "tie1", "late"]
    assert history["row"].to_list() == [4, 1, 2, 3, 0]
