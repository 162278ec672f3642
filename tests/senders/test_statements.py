"""What particular senders say in xAPI, and what it comes to."""

from datetime import UTC, datetime, timedelta

import pytest

import learntrace
from tests.formats.support import SITE, statement, uuid
from tests.senders.support import answers, moodle, moodle_id
from tests.support import cli, count, differences, drain, everything, sql


def test_a_blank_in_moodle_is_no_answer(sdk, sqlite_url):
    receipts = sdk.record_xapi([moodle(1, True), moodle(2, None), moodle(3, False)])
    assert [one.reason for one in receipts] == [None, "left blank", None]
    assert answers(sqlite_url, "question_id, score") == [(moodle_id(1), 1), (moodle_id(3), 0)]


def test_a_moodle_question_is_one_in_every_quiz(sdk, sqlite_url):
    sdk.record_xapi([moodle(1, True, quiz=10), moodle(1, False, quiz=11, attempt=2)])
    assert answers(sqlite_url, "question_id, course") == [(moodle_id(1), "2")] * 2


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("edited", "is_same"),
    [
        ({"text": "What is half of 18?"}, True),
        ({"text": "What is hlaf of 16?"}, False),
        ({"text": "Name a divisor, besides itself, of the number 18."}, False),
        ({"text": "What is half of 18?", "name": "Another"}, False),
        ({"text": "What is half of 18?", "quiz": 11}, False),
    ],
)
def test_only_mended_words_make_a_version(sdk, sqlite_url, edited, is_same, together):
    old = moodle(1, True, name="Half", text="What is hlaf of 18?")
    new = moodle(2, False, attempt=2, **{"name": "Half"} | edited)
    for batch in [[old, new]] if together else [old, new]:
        sdk.record_xapi(batch)
    expected = [moodle_id(1), moodle_id(1 if is_same else 2)]
    assert answers(sqlite_url, "question_id") == [*zip(expected)]
    assert sdk.questions().keys() == {*expected}
    assert differences(sqlite_url) == []


def test_namesakes_in_one_attempt_are_two_questions(sdk):
    texts = {1: "Translate the word: cat", 2: "Translate the word: bat"}
    sdk.record_xapi(moodle(n, True, name="Word", text=text) for n, text in texts.items())
    assert len(sdk.questions()) == 2


def test_moodles_new_mark_is_a_regrade_and_an_old_message_does_not_undo_it(database_url):
    with learntrace.connect(database_url) as sdk:
        for right in (False, True, True, False):
            assert sdk.record_xapi(moodle(1, right))[0].outcome == "recorded"
    assert answers(database_url, "recorded_score, score") == [(0, 1)]
    assert differences(database_url) == []


def test_a_regrade_and_a_description_through_kafka(on_kafka, postgres_url):
    with learntrace.connect() as sdk:
        for right in (False, True):
            assert sdk.record_xapi(moodle(1, right, text="Why?"))[0].outcome == "recorded"
        assert count(postgres_url, "responses") == 0
        drain()
        assert sdk.questions()[moodle_id(1)].text == "Why?"
    assert answers(postgres_url, "recorded_score, score, course") == [(0, 1, "2")]


def test_a_name_is_not_kept_and_an_erasure_takes_the_enrolment(sdk, sqlite_url):
    actor = {"name": "Ada Lovelace", "account": {"homePage": SITE, "name": "pupil-7"}}
    sdk.record_xapi(moodle(1, True, actor=actor), site=SITE)
    assert "Lovelace" not in everything(sqlite_url)
    assert [one["course"] for one in sdk.export_student("pupil-7")["enrolments"]] == ["2"]
    sdk.erase_student("pupil-7")
    assert "pupil-7" not in everything(sqlite_url)


def test_a_minimum_below_zero_is_a_penalty(sdk, sqlite_url):
    results = ({"score": {"raw": raw, "min": -2, "max": 2}} for raw in (-1, 0, 1, 2))
    sdk.record_xapi(statement(question=n, result=result) for n, result in enumerate(results))
    assert answers(sqlite_url, "score") == [(0,), (0,), (0.5,), (1,)]


def test_only_the_domain_of_an_address_ignores_case(sdk):
    boxes = ["mailto:ada@School.Example", "MAILTO:ada@school.example", "mailto:Ada@school.example"]
    receipts = sdk.record_xapi(statement(actor={"mbox": box}) for box in boxes)
    assert [one.student_id for one in receipts] == [
        *("ada@school.example", "ada@school.example", "Ada@school.example")
    ]


def test_durations_in_every_form_and_none_that_refuses_an_answer(sdk, sqlite_url):
    spelt = {"P0Y0M0DT0H1M2.5S": 62.5, "P0000-00-00T00:01:02": 62, "-PT1S": None, "soon": None}
    sdk.record_xapi(statement(question=n, result={"success": True, "duration": n}) for n in spelt)
    assert answers(sqlite_url, "duration_s") == [*zip(spelt.values())]


def asked(text, key="a"):
    choices = [{"id": id_, "description": {"en": f"<i>{id_ * 2}</i>"}} for id_ in "abc"]
    definition = {"interactionType": "choice", "description": {"en": text}, "choices": choices}
    return {"id": "q", "definition": definition | {"correctResponsesPattern": [key]}}


def test_a_questions_text_options_and_course_are_kept(database_url):
    course = {
        "id": "urn:sums",
        "definition": {"type": "http://adlnet.gov/expapi/activities/course"},
    }
    context = {"contextActivities": {"parent": course}}
    with learntrace.connect(database_url) as sdk:
        sdk.record_xapi(statement(object=asked("<p>Is 1 &lt; 2?</p>"), context=context))
        question = sdk.questions()["q"]
    assert (question.text, question.options) == ("Is 1 < 2?", 3)
    assert question.choices == {"a": "aa", "b": "bb", "c": "cc"}
    assert answers(database_url, "course") == [("urn:sums",)]


def test_a_sender_overwrites_no_text_and_several_ticks_are_no_guess_of_one_in_three(sdk):
    sdk.register_questions([learntrace.Question("q", text="The teacher's")])
    sdk.record_xapi(statement(object=asked("The sender's", key="a[,]b")))
    assert (sdk.questions()["q"].text, sdk.questions()["q"].options) == ("The teacher's", None)


def test_a_right_answer_after_the_solution_is_no_evidence_of_mastery(sdk):
    for student, extensions in {"ada": {}, "bob": {"urn:learntrace:hints": 1}}.items():
        result = {"success": True, "extensions": extensions}
        sdk.record_xapi(
            [statement(student, n, result=result, timestamp=None) for n in range(15)], site=SITE
        )
    progress = [sdk.mastery(one)[learntrace.OVERALL].progress for one in ("ada", "bob")]
    assert progress[0] > 0.9 > 0.1 > progress[1]


def test_senders_tells_what_arrived_and_why_not_by_sender(sdk, sqlite_url):
    def shown(*options):
        return " ".join(cli("senders", "--database", sqlite_url, *options).stdout.split())

    other = {"account": {"homePage": "https://other.example", "name": "bob"}}
    sdk.record_xapi([moodle(1, True), moodle(2, True), moodle(3, None), statement(id=uuid(1))])
    sdk.record_xapi(statement(actor=other, id=uuid(1)))
    with pytest.raises(learntrace.InvalidInputError):
        sdk.record_xapi(statement(actor=other, timestamp="yesterday"))
    lines = shown()
    assert "xAPI from lms.example: 3 recorded" in lines
    assert "xAPI from lms.example: 1 skipped: left blank" in lines
    assert "xAPI from other.example: 1 conflict: " in lines
    assert "xAPI from other.example: 1 refused, with its batch: the time is missing" in lines
    long_ago = f"{datetime.now(UTC) - timedelta(days=8):%F %T.%f}"
    sql(sqlite_url, "UPDATE learntrace_arrivals SET hour = :hour", hour=long_ago)
    assert shown().startswith("Nothing has arrived")
