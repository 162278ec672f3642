import json

import pytest

import learntrace
from learntrace.engine.tracer import Tracer
from learntrace.engine.verify import verify as check
from learntrace.engine.verify import verify_sums
from tests.faults import tools
from tests.faults.workload import other_bundle
from tests.support import differences, sql

STATES, MASTERY = "learntrace_student_states", "learntrace_mastery"
ADA = "WHERE student_id = 'ada'"
BOBS_STATE = f"(SELECT state FROM (SELECT * FROM {STATES}) copy WHERE student_id = 'bob')"
DAMAGE = {
    f"UPDATE {STATES} SET state = substr(state, 2) {ADA}": "the state is damaged",
    f"UPDATE {STATES} SET state = {BOBS_STATE} {ADA}": "the state differs",
    f"DELETE FROM {STATES} {ADA}": "the state is missing",
    f"UPDATE learntrace_responses SET score = 0.5 {ADA}": "the state differs",
    f"UPDATE {MASTERY} SET probability = probability + 0.01 {ADA}": "the mastery rows differ",
    f"UPDATE {MASTERY} SET attempts = attempts + 1 {ADA}": "the mastery rows differ",
    f"UPDATE {MASTERY} SET mastered = NOT mastered {ADA}": "the mastery rows differ",
    f"UPDATE {MASTERY} SET skill = 'other' {ADA}": "the mastery rows differ",
    f"DELETE FROM {MASTERY} {ADA}": "the mastery rows differ",
    f"DELETE FROM learntrace_responses {ADA}": "the state differs",
}


def fill(url, students=("ada", "bob")):
    with learntrace.connect(url) as sdk:
        sdk.record_responses(
            learntrace.Response(student, f"q{n}", correct=student == "ada", skills=["sums"])
            for student in students
            for n in range(3)
        )


def verify(url, *arguments, status=0):
    return json.loads(
        tools.command("verify", "--json", "--database", url, *arguments, status=status)
    )


def test_each_kind_of_damage_is_found_and_repaired(database_url):
    fill(database_url)
    assert differences(database_url) == []
    for statement, expected in DAMAGE.items():
        sql(database_url, statement)
        with Tracer.open(database_url) as tracer:
            checked = list(check(tracer, "default", repair=True))
            verify_sums(tracer, "default", repair=True)
        (found,) = [one for one in checked if one.difference]
        assert found.student_id == "ada"
        assert found.difference.startswith(expected), statement
        assert differences(database_url) == [], statement


def test_the_command_exits_1_until_the_state_is_repaired(sqlite_url):
    fill(sqlite_url)
    sql(sqlite_url, next(iter(DAMAGE)))
    assert verify(sqlite_url, status=1)["differences"] == [
        {"tenant": "default", "student_id": "ada", "difference": "the state is damaged"}
    ]
    assert verify(sqlite_url, "--repair")["repaired"]
    assert differences(sqlite_url) == []


def test_stale_states_are_counted_until_they_are_refolded(sqlite_url):
    fill(sqlite_url)
    with Tracer.open(sqlite_url) as tracer:
        tracer.models.activate("default", other_bundle(0))
    assert verify(sqlite_url)["stale"] == 2
    assert "Refolded 2" in tools.command("refold", "--database", sqlite_url)
    assert verify(sqlite_url) == {
        "students": 2,
        "stale": 0,
        "differences": [],
        "wrong_sums": 0,
        "repaired": False,
    }


@pytest.mark.parametrize(("share", "expected"), [(1, [600]), (0.5, range(200, 400))])
def test_pages_cover_each_student_once_whatever_the_alphabet(database_url, share, expected):
    fill(
        database_url,
        [f"{start}{n}" for start in ("a", "A", "é", "😀", "\uff5a", " ") for n in range(100)],
    )
    with Tracer.open(database_url) as tracer:
        students = [one.student_id for one in check(tracer, "default", share=share)]
    assert len(students) == len(set(students))
    assert len(students) in expected
