"""A check that cannot fail proves nothing."""

import pytest

import learntrace
from learntrace.engine.tracer import Tracer
from tests.faults.checker import check
from tests.faults.producer import send
from tests.faults.workload import Call, Given, Workload, other_bundle
from tests.support import sql

FIRST, SECOND = Given("ada", "a", 1, 1.0, 1e9), Given("ada", "b", 2, 0.0, 1e9 + 60)
ADA = Call("record", "north", [FIRST, SECOND])


def record(url, *calls):
    with learntrace.connect(url) as sdk:
        for call in calls:
            send(sdk, call)


def test_a_clean_database_passes(sqlite_url):
    calls = [Workload(0, "p", 50, 5).call(number) for number in range(150)]
    record(sqlite_url, *calls)
    verdict = check(sqlite_url, calls)
    assert verdict.failures == {}
    assert verdict.events > 500


@pytest.mark.parametrize(
    ("missing", "kinds"),
    [
        (Call("record", "north", [FIRST._replace(event_id="c")]), {"lost", "differing"}),
        (Call("regrade", "north", [FIRST._replace(score=0.25)]), {"lost", "differing"}),
        (Call("erase", "north", [FIRST]), {"unerased", "differing"}),  # in the sums
    ],
)
def test_an_acknowledged_call_that_never_arrived_is_found(sqlite_url, missing, kinds):
    record(sqlite_url, ADA)
    assert check(sqlite_url, [ADA, missing]).failures.keys() == kinds


def test_an_answer_folded_twice_is_found_though_the_log_is_right(sqlite_url):
    record(sqlite_url, ADA)
    sql(sqlite_url, "DELETE FROM learntrace_responses WHERE event_id = 'b'")
    record(sqlite_url, ADA)
    assert check(sqlite_url, [ADA]).failures.keys() == {"doubled", "differing"}


def test_an_answer_logged_twice_is_found(sqlite_url):
    record(sqlite_url, ADA, Call("record", "north", [FIRST._replace(event_id="again")]))
    assert "doubled" in check(sqlite_url, [ADA]).failures


def test_a_state_of_the_model_before_differs(sqlite_url):
    record(sqlite_url, ADA)
    with Tracer.open(sqlite_url) as tracer:
        tracer.models.activate("north", other_bundle(0))
    assert ("north", "ada", "state") in check(sqlite_url, [ADA]).differing


def test_a_changed_mastery_row_differs(sqlite_url):
    record(sqlite_url, ADA)
    sql(sqlite_url, "UPDATE learntrace_mastery SET probability = probability + 0.001")
    assert check(sqlite_url, [ADA]).failures == {"differing": [("north", "ada", "mastery")]}
