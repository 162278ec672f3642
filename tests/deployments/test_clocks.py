"""Hosts whose clocks are wrong, or are put right."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest

import learntrace
from learntrace import OVERALL, Outcome, Response
from learntrace.process import clock
from tests.support import drain, sql


@contextmanager
def another_host(**off_by):
    class Wrong(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(**off_by)

    with patch.multiple(clock, datetime=Wrong, _latest=datetime.min.replace(tzinfo=UTC)):
        yield


@pytest.mark.parametrize(("first", "second"), [(0, -30), (30, 0)])
def test_the_regrade_made_last_wins(database_url, first, second):
    with learntrace.connect(database_url) as sdk:
        sdk.record_response("ada", "q", score=0.0, event_id=1)
        for seconds, score in ((first, 0.25), (second, 0.75)):
            with another_host(seconds=seconds):
                assert sdk.regrade("ada", 1, score=score).outcome == Outcome.RECORDED
    assert sql(database_url, "SELECT score FROM learntrace_corrections") == [(0.75,)]


def test_it_wins_while_the_earlier_one_is_still_in_kafka(on_kafka, postgres_url):
    with learntrace.connect() as sdk, learntrace.connect() as behind:
        sdk.record_response("ada", "q", score=0.0, event_id=1)
        sdk.regrade("ada", 1, score=0.25)
        with another_host(seconds=-30):
            behind.regrade("ada", 1, score=0.75)
    drain()
    assert sql(postgres_url, "SELECT score FROM learntrace_corrections") == [(0.75,)]


def test_a_clock_that_is_put_right_stops_stamping_the_future(sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        with another_host(days=2):
            sdk.record_responses(Response("ada", n, correct=True) for n in range(120))
            in_the_future = clock.now()
        with patch.object(clock, "_latest", in_the_future):
            sdk.record_response("bob", "q", correct=True)
            assert sdk.mastery("bob")[OVERALL].last_practiced <= datetime.now(UTC)
            sdk.erase_student("ada")
            assert sdk.mastery("ada") == {}
            assert sdk.record_response("ada", "q", correct=True).outcome == Outcome.RECORDED
            assert sdk.mastery("ada")[OVERALL].attempts == 1


def test_times_keep_rising_through_a_small_step_back():
    before = clock.now()
    with another_host(seconds=-5), patch.object(clock, "_latest", before):
        assert before < clock.now() < clock.now()


def test_a_host_that_is_behind_keeps_the_true_time_and_the_order_of_a_quiz(sqlite_url):
    true = datetime.now(UTC)
    with learntrace.connect(sqlite_url) as sdk, another_host(minutes=-3):
        for event_id in "cba":
            sdk.record_response("ada", event_id, correct=True, occurred_at=true, event_id=event_id)
        history = sdk.history("ada")
        assert sdk.mastery("ada")[OVERALL].last_practiced == true
    assert [change.question_id for change in history] == list("cba")
