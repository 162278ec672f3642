"""An LMS's export meets the answers that it has sent live."""

import pytest

import learntrace
from learntrace import InvalidInputError
from tests.formats.support import (
    SITE,
    json_lines,
    log_line,
    moodle_answer,
    open_edx_answer,
    stored,
)

ADA, BO = f"{SITE}|7", f"{SITE}|8"
FIRST, THIRD = (f"{SITE}/question/question.php?id={id_}" for id_ in (31, 33))
# The plugin sends nothing for the essay in slot 2, and partial credit as wrong.
LIVE = [
    moodle_answer(31, True),
    moodle_answer(33, False),
    moodle_answer(31, False, "8", "Bo Berg"),
    moodle_answer(33, True, "8", "Bo Berg"),
]
MARKS = "1,0.75,0.5", "0,0.25,1"


def grades(marks=MARKS, hour=10):
    people = "King,Ada,ada@x.example", "Berg,Bo,bo@x.example"
    return (
        "Last name,First name,Email address,State,Started,Completed,Duration,Grade/3.00,"
        "Q. 1 /1.00,Q. 2 /1.00,Q. 3 /1.00\n"
    ) + "".join(
        f"{who},Finished,1 March 2024 {hour}:00,1 March 2024 {hour}:05,5 mins,1,{own}\n"
        for who, own in zip(people, marks, strict=True)
    )


@pytest.fixture
def send(sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        yield sdk.record_xapi


@pytest.fixture
def answers(sqlite_url):
    return lambda: sorted(stored(sqlite_url, "student_id", "question_id", "score"))


WHOLE = [
    *((ADA, FIRST, 1), (ADA, THIRD, 0.5), (ADA, "w1/2", 0.75)),
    *((BO, FIRST, 0), (BO, THIRD, 1), (BO, "w1/2", 0.25)),
]


def test_a_grades_report_fills_in_what_moodle_did_not_send(write, imported, send, answers):
    send(LIVE)
    counts = imported(write(grades()), "--quiz", "w1")
    assert (counts["new"], counts["already_stored"], counts["corrected"]) == (2, 3, 1)
    assert answers() == WHOLE
    assert imported(write(grades()), "--quiz", "w1")["already_stored"] == 6
    assert answers() == WHOLE


def test_importing_again_undoes_the_doubles_of_late_statements(write, imported, send, answers):
    imported(write(grades()), "--quiz", "w1")
    send(LIVE)
    imported(write(grades()), "--quiz", "w1")
    assert answers() == WHOLE


def test_a_report_in_another_zone_is_stopped(write, imported, send, answers):
    send(LIVE)
    path = write(grades(hour=11))
    with pytest.raises(InvalidInputError, match=r"-1 hours .* --timezone"):
        imported(path, "--quiz", "w1")
    assert len(answers()) == len(LIVE)
    imported(path, "--quiz", "w1", "--timezone", "Europe/Berlin")
    assert answers() == WHOLE


def test_slots_that_the_marks_do_not_tell_apart_must_be_named(write, imported, send, answers):
    send(LIVE)
    path = write(grades(("1,1,0", "0,0,1")))
    with pytest.raises(InvalidInputError, match="--live-slot"):
        imported(path, "--quiz", "w1")
    imported(path, "--quiz", "w1", "--live-slot", 1, "--live-slot", 3)
    assert [row[:2] for row in answers()] == [row[:2] for row in WHOLE]


def test_a_quiz_of_random_questions_is_stopped(write, imported, send):
    send([*LIVE[:2], *(moodle_answer(id_, True, "8", "Bo Berg") for id_ in (41, 43))])
    with pytest.raises(InvalidInputError, match="random or reordered"):
        imported(write(grades()), "--quiz", "w1")


def test_namesakes_who_finish_together_are_stopped(write, imported, send):
    send([*LIVE, moodle_answer(31, False, "9")])
    with pytest.raises(InvalidInputError, match="cannot be told apart"):
        imported(write(grades()), "--quiz", "w1")


@pytest.mark.parametrize("in_one_log", [True, False])
def test_a_log_rescores_what_open_edx_sent_live(write, imported, send, answers, in_one_log):
    send([open_edx_answer(0, False)])
    check = json_lines(log_line(attempts=1, grade=0, max_grade=1))
    rescore = json_lines(log_line("problem_rescore", minute=30, new_score=1, new_total=1))
    for log in [check + rescore] * 2 if in_one_log else [check, rescore]:
        assert imported(write(log))["new"] == 0
    assert answers() == [(f"{SITE}|u7", f"{SITE}/xblock/block@p1", 1)]
