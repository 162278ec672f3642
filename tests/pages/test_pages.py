"""The pages, mounted in a host's app."""

import re
from datetime import UTC, datetime, timedelta
from html import unescape
from urllib.parse import urljoin

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

import learntrace
from learntrace import Question
from learntrace_consumer.http.app import create_app
from learntrace_consumer.http.tokens import parse_tokens
from learntrace_consumer.pages import Learner, Teacher, dashboard
from tests.http.support import TOKENS, headers, secret
from tests.pages.support import MARKUP, NAMES, OWN_PAGE, answers, table, teach, text


@pytest.fixture
def sdk(sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        teach(sdk)
        yield sdk


def visiting(sdk, viewer):
    host = FastAPI()
    host.mount("/deep/down", dashboard(sdk, lambda _: viewer))
    return TestClient(host, base_url="http://testserver/deep/down/", headers=OWN_PAGE)


@pytest.fixture
def teacher(sdk):
    return visiting(sdk, Teacher(NAMES, course="maths"))


def statuses(response):
    return {(row["Student id"], row["Skill"][:6]): row["Status"] for row in table(response)}


def test_each_status_is_told_from_the_others_on_every_database(database_url):
    with learntrace.connect(database_url) as sdk:
        teach(sdk)
        assert statuses(visiting(sdk, Teacher(NAMES, course="maths")).get("class.csv")) == {
            ("ada", "Adding"): "Mastered",
            ("ada", "divide"): "Too little evidence",
            ("bob", "Adding"): "Stuck",
            ("bob", "divide"): "Weak",
            ("cy/1?", "Adding"): "Review due",
            ("cy/1?", "divide"): "Learning",
        }


def test_a_number_is_the_same_on_every_page_and_in_the_sdk(sdk, teacher):
    own = visiting(sdk, Learner("bob", course="maths"))
    mastery = sdk.mastery("bob")["add"]
    chance, low, high = (
        max(round(100 * n), 1) for n in (mastery.probability, mastery.low, mastery.high)
    )
    assert f"! {chance} " in text(teacher.get("")) and f"({chance}%)" in text(teacher.get(""))
    for page in (teacher.get("student?id=bob"), own.get("")):
        assert f"Chance {chance}% likely range {low} to {high}" in text(page)
    for file in (
        teacher.get("class.csv?stuck=True"),
        teacher.get("skills.csv?id=bob"),
        own.get("skills.csv"),
    ):
        assert table(file)[0]["Chance (%)"] == str(chance)


def test_all_who_are_stuck_are_listed(sdk):
    students = {f"s{number}": f"Pupil {number}" for number in range(13)}
    sdk.record_responses(one for id_ in students for one in answers(id_, "add", "0" * 8))
    shown = text(visiting(sdk, Teacher(students)).get("")).partition("Worth teaching")[0]
    assert "Needs help now: 13 students" in shown
    assert all(f"{name} Stuck on" in shown for name in students.values())


def test_the_forecast_for_a_day_fades_and_follows_the_links(teacher):
    day = datetime.now(UTC).date() + timedelta(days=900)
    assert statuses(teacher.get(f"class.csv?on={day}"))["ada", "Adding"] == "Review due"
    assert f"student?on={day}&amp;id=ada" in teacher.get(f"?on={day}").text
    assert "Due for review Adding" in text(teacher.get(f"student?id=ada&on={day}"))
    assert teacher.get("?on=").status_code == 200
    for wrong in ("2001-01-01", "9999-01-01", "soon"):
        assert teacher.get(f"?on={wrong}").status_code == 400


def test_an_answer_on_two_skills_is_listed_once_with_its_choice(sdk, teacher):
    sdk.register_questions(
        [Question("both", ["add", "divide"], text="Two skills", choices={"C": "six"})]
    )
    sdk.record_response("dee", "both", correct=False, choice="C", course="maths")
    listed = text(teacher.get("student?id=dee"))
    assert listed.count("Two skills") == 1 and "six ✗ Wrong" in listed


def test_every_link_works_and_users_text_stays_text(teacher):
    waiting, seen = [str(teacher.base_url)], set()
    while waiting:
        seen.add(url := waiting.pop())
        response = teacher.get(url)
        assert response.status_code == 200, url
        assert response.headers["cache-control"] == "no-store"
        if ".csv" in url:
            cells = [cell for row in table(response) for cell in row.values()]
            assert cells and not any(re.match(r"[=@+]|-\D", cell) for cell in cells), url
            continue
        assert MARKUP not in response.text and "default-src 'none'" in str(response.headers)
        links = {
            urljoin(url, unescape(one)) for one in re.findall(r'<a href="([^"#]+)', response.text)
        }
        waiting += links - seen - set(waiting)
    assert len(seen) > 30 and not any("verbs" in url for url in seen)


def test_no_changed_id_reaches_another_course(sdk, teacher):
    for path in ("student?id=eve", "skills.csv?id=eve", "answers.csv?id=eve", "question?id=verbs1"):
        assert teacher.get(path).status_code == 404
    for path in (
        "",
        "?course=french",
        "?after=d",
        "class.csv?course=french",
        "student?id=ada",
        "answers.csv?id=ada",
        "questions.csv",
    ):
        assert not re.search(r"\b(eve|verbs)\b", text(teacher.get(path))), path
    before = sdk.questions()
    assert teacher.post("question?id=verbs1", data={"retired": "yes"}).status_code == 404
    assert teacher.post("tag", data={"id": ["add1", "verbs1"], "new": "x"}).status_code == 404
    assert sdk.questions() == before


def test_a_learner_sees_only_their_own_skills(sdk):
    learner = visiting(sdk, Learner("ada", course="maths"))
    assert "Your progress 1 of 2 started skills mastered" in text(learner.get(""))
    assert "question 1" not in text(learner.get(""))
    for path in ("student?id=bob", "skills.csv?id=bob"):
        assert learner.get(path).status_code == 404
    for path in (
        "class.csv",
        "questions",
        "questions.csv",
        "question?id=add1",
        "answers.csv",
        "question?id=add1&key=void",
    ):
        assert learner.get(path).status_code == 403
    for path in ("tag", "question?id=add1", "gradebook"):
        assert learner.post(path, data={"id": "add1", "new": "x"}).status_code == 403


def test_a_stranger_sees_nothing_and_a_reader_changes_nothing(sdk):
    assert visiting(sdk, None).get("").status_code == 403
    assert "ada" not in text(visiting(sdk, Teacher({})).get(""))
    reader = visiting(sdk, Teacher(NAMES, may_edit=False))
    assert "Retire" not in reader.get("question?id=add1").text
    assert reader.post("question?id=add1", data={"retired": "yes"}).status_code == 403


@pytest.mark.parametrize(
    "sent",
    [
        {"Sec-Fetch-Site": "cross-site", "Origin": "http://testserver"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {},
    ],
)
def test_a_forged_form_changes_nothing(sdk, teacher, sent):
    del teacher.headers["Sec-Fetch-Site"]
    form = {"id": "add1", "new": "x", "retired": "yes"}
    for path in ("question?id=add1", "tag", "gradebook"):
        assert teacher.post(path, data=form, headers=sent).status_code == 403
    assert not sdk.questions()["add1"].retired
    teacher.post("question?id=add1", data=form, headers={"Origin": "http://testserver"})
    assert sdk.questions()["add1"].retired


def test_a_key_is_fixed_only_after_its_effect_is_shown(sdk, teacher):
    def score():
        return next(one.score for one in sdk.history("bob") if one.question_id == "add9")

    assert "changes 2 answers of 2 students" in text(teacher.get("question?id=add9&key=option:B"))
    assert score() == 0
    assert "Saved" in text(teacher.post("question?id=add9", data={"key": "option:B"}))
    assert score() == 1
    teacher.post("question?id=add9", data={"key": "undo"})
    assert score() == 0


def test_tagging_moves_answers_to_the_skill(sdk, teacher):
    sdk.register_questions([Question("new1", text="One more divide question")])
    sdk.record_responses(answers("dee", "new", "110"))
    assert "Tag them" in text(teacher.get(""))
    assert "Accept divide" in text(teacher.get("questions?untagged=True"))
    teacher.post("tag", data={"id": "new1", "new": "divide"})
    teacher.post("tag", data={"id": ["new0", "new2"], "new": f" ADDING  {MARKUP}"})
    assert {k: one.attempts for k, one in sdk.mastery("dee").items()} == {"add": 2, "divide": 1}
    teacher.post("question?id=new0", data={"skill": "divide", "new": "shapes"})
    assert sdk.questions()["new0"].skills == ("divide", "shapes")
    assert teacher.post("tag", data={"new": "shapes"}).status_code == 400
    assert teacher.post("tag", data={"id": "new0", "new": "x" * (2 << 20)}).status_code == 413


@pytest.mark.parametrize(
    ("students", "course", "said"),
    [
        (["7"], "maths", "ids such as “7”, but this course's answers came under ids such as “ada”"),
        (
            ["bob"],
            "12",
            "whose id is “12”. These students have answered in others, such as “maths”",
        ),
        (["7"], "12", "the course's id is “12”, and a student's is “7”"),
        (["ada", "bob", "7"], "maths", "without answers: 1. Others who answered in this course: 1"),
    ],
)
def test_the_page_says_when_ids_do_not_meet(sdk, teacher, students, course, said):
    assert said in text(visiting(sdk, Teacher(dict.fromkeys(students, ""), course=course)).get(""))
    assert "do not meet" not in text(teacher.get(""))


def test_a_merged_student_is_found_under_the_old_id(sdk, teacher):
    before = statuses(teacher.get("class.csv"))
    sdk.merge_students("ada", into="ada-2")
    assert statuses(teacher.get("class.csv")) == before
    assert "do not meet" not in text(teacher.get(""))


def test_no_address_breaks_a_page(teacher):
    @given(
        st.sampled_from(["", "student", "questions", "question", "class.csv", "skills.csv"]),
        st.dictionaries(
            st.sampled_from(["id", "on", "find", "page", "key", "course", "after", "untagged"]),
            st.text(max_size=300) | st.sampled_from(["add1", "ada", "\0", "option:", "-1"]),
        ),
    )
    def check(path, query):
        assert teacher.get(path, params=query).status_code in (200, 400, 404)

    check()


def test_the_server_shows_its_database_behind_a_token(sdk):
    sdk.record_responses(one for n in range(600) for one in answers(f"s{n:03}", "add", "1", "big"))
    client = TestClient(create_app(sdk, parse_tokens(TOKENS)), headers=OWN_PAGE)

    def sign_in(token):
        return client.post("/dashboard/sign-in", data={"token": token})

    for path in ("/", "/dashboard/class.csv", "/dashboard/student?id=ada"):
        assert client.get(path).url.path == "/dashboard/sign-in"
    assert sign_in("wrong").status_code == sign_in(secret("record")).status_code == 403
    assert client.get("/dashboard/", headers=headers("write")).status_code == 403
    assert "0 students" in text(sign_in(secret("north")))
    page = sign_in(secret("read"))
    assert "500 students" in text(page) and secret("read") not in str(client.cookies)
    following = unescape(re.search(r'href="./([^"]*)">see the next', page.text)[1])
    assert "104 students" in text(client.get(f"/dashboard/{following}"))
    assert "2 students" in text(client.get("/dashboard/?course=french"))
    assert client.post("/dashboard/question?id=add1", data={"retired": "yes"}).status_code == 403

    until, _, proof = client.cookies["learntrace"].partition(".")
    assert client.post("/dashboard/sign-out").url.path == client.get("/").url.path
    lengthened = {"Cookie": f"learntrace={int(until) + 1}.{proof}"}
    assert client.get("/dashboard/", headers=lengthened).url.path == "/dashboard/sign-in"
    assert table(client.get("/dashboard/class.csv", headers=headers("read")))


def test_an_answer_given_in_another_course_is_not_listed(sdk, teacher):
    sdk.record_responses(answers("dee", "add", "1", "french") + answers("dee", "divide", "1", None))
    assert [row["Question id"] for row in table(teacher.get("answers.csv?id=dee"))] == ["divide0"]
