from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from learntrace_training.evaluation.protocol_names import Protocol
from learntrace_training.evaluation.protocols import scored_rows, training_rows


def history(students, days=None):
    start = datetime(2024, 1, 1, tzinfo=UTC)
    days = days or [None] * len(students)
    times = [None if day is None else start + timedelta(day) for day in days]
    return pl.DataFrame(
        {"student_id": list(students), "occurred_at": times},
        {"student_id": pl.String, "occurred_at": pl.Datetime("us", "UTC")},
    ).with_row_index("row")


def test_most_recent_cuts_all_students_at_one_time():
    responses = history("aaaaabbbbb", [5, 6, 7, 8, 9, 0, 1, 2, 3, 4])
    assert scored_rows(responses, Protocol.MOST_RECENT).arg_true().to_list() == [3, 4]


@pytest.mark.parametrize("days", [None, [3] * 17, [None, *range(16)]])
def test_most_recent_without_usable_times_takes_each_students_last_fifth(days):
    responses = history("ababababab" + "aaaaa" + "cc", days)
    assert scored_rows(responses, Protocol.MOST_RECENT).arg_true().to_list() == [9, 13, 14]
    trained_on = training_rows(responses, Protocol.MOST_RECENT)["row"]
    assert set(range(17)) - set(trained_on) == {9, 13, 14}


def test_ten_forty_scores_answers_11_to_50_of_students_who_have_50():
    responses = history("a" * 49 + "b" * 60)
    assert scored_rows(responses, Protocol.TEN_FORTY).arg_true().to_list() == [*range(59, 99)]
