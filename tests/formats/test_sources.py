"""Mark books, Canvas, Blackboard, Forms, Anki, research layouts and Caliper."""

import json
from datetime import datetime

import pytest

import learntrace
from learntrace import InvalidInputError
from learntrace.formats import read_history
from tests.formats.support import (
    SITE,
    answers_in,
    json_lines,
    lines_by_reason,
    report_of,
    stored,
    utc,
    workbook_of,
)


def test_a_mark_book(write):
    path = write("Name,Email,Class,A,B,Remark,Total\nAda,a@x,7,1,0,good,1\nBo,b@x,7,,yes,late,1\n")
    assert answers_in(path) == [("a@x", "A", 1), ("a@x", "B", 0), ("b@x", "B", 1)]
    assert answers_in(path, "question_id", quiz="w1")[0] == ("w1/A",)
    assert report_of(path).notes == [f"{path}: a mark book, with the questions 'A', 'B'"]


def test_a_mark_books_headers_may_give_full_marks(write):
    path = write("pupil;date;A (2);B /5;C\uff08max 4\uff09\nada;20.03.2024;1,5;5;1\n")
    assert answers_in(path, "question_id", "score", "occurred_at") == [
        (name, score, utc(2024, 3, 20)) for name, score in (("A", 0.75), ("B", 1), ("C", 0.25))
    ]
    with pytest.raises(InvalidInputError, match="--max-score"):
        read_history(write("pupil,A,B\nada,3,1\n"))


def test_a_mark_books_totals_are_no_student(write):
    path = write("student,A,B\nada,1,0\nmax,1,1\nTotal,2,1\nClass average,1,0.5\n,2,1\n")
    assert {student for student, *_ in answers_in(path)} == {"ada", "max"}
    assert lines_by_reason(report_of(path)) == {
        "skipped: a row of totals": [4, 5],
        "refused: no student": [6],
    }


def test_answers_under_unknown_headers_are_no_mark_book(write):
    with pytest.raises(InvalidInputError, match="no question column"):
        read_history(write("student,Aufgabe,Richtig\nada,1,1\nada,2,0\nbo,1,0\nbo,2,1\n"))


def test_a_wide_file_is_the_same_in_several_slices(write, monkeypatch):
    monkeypatch.setattr("learntrace.formats.sources.unfolding.ANSWERS_AT_ONCE", 4)
    path = write("student,A,B\n" + "".join(f"s{n},0.{n},1\n" for n in range(5)))
    assert answers_in(path) == [
        answer for n in range(5) for answer in ((f"s{n}", "A", n / 10), (f"s{n}", "B", 1))
    ]


def test_canvas(write, imported, sqlite_url):
    path = write(
        'name,id,section,submitted,attempt,71: Half of 8?,1.0,"72: Name a\nprime.",4.0,'
        "n correct,n incorrect,score\n"
        "Ada,3,A,2024-05-02 08:00:00 UTC,2,4,1.0,9,1.0,1,1,2.0\n"
        "Ada,3,A,2024-05-01 08:00:00 UTC,1,5,0.0,,0.0,0,2,0.0\n"
    )
    assert imported(path)["skipped"] == 1
    assert stored(sqlite_url, "student_id", "question_id", "score", "occurred_at") == [
        ("3", "71", 0, utc(2024, 5, 1, 8)),
        ("3", "71", 1, utc(2024, 5, 2, 8)),
        ("3", "72", 0.25, utc(2024, 5, 2, 8)),
    ]
    with learntrace.connect(sqlite_url) as sdk:
        texts = {id_: one.text for id_, one in sdk.questions().items()}
    assert texts == {"71": "Half of 8?", "72": "Name a prime."}


BLACKBOARD = "Question ID{0},Question{0},Answer{0},Possible Points{0},Auto Score{0},Manual Score{0}"
ADA = "Question ID 1,Half of 8?,4,1,1,", "Question ID 2,Why?,Because.,4,0,3"
BO = "Question ID 1,Why?,Unsure.,4,,", "Question ID 2,Half of 8?,<Unanswered>,1,0,"


@pytest.mark.parametrize(
    "lines",
    [
        [BLACKBOARD.format(""), *(f"ada,{one}" for one in ADA), *(f"bo,{one}" for one in BO)],
        [
            BLACKBOARD.format(" 1") + "," + BLACKBOARD.format(" 2"),
            ",".join(["ada", *ADA]),
            ",".join(["bo", *BO]),
        ],
    ],
    ids=["by question and user", "by user"],
)
def test_blackboard(write, imported, sqlite_url, lines):
    content = "Username," + "\n".join(lines)
    assert answers_in(write(content)) == [("ada", "Half of 8?", 1), ("ada", "Why?", 0.75)]
    imported(write(content))
    counts = imported(write(content.replace("0,3", "0,4").replace("4,,", "4,,2")))
    assert (counts["new"], counts["corrected"]) == (1, 1)
    assert sorted(stored(sqlite_url, "student_id", "question_id", "score"))[1:] == [
        ("ada", "Why?", 1),
        ("bo", "Why?", 0.5),
    ]


@pytest.mark.parametrize("step", [1, -1], ids=["as saved", "reversed"])
def test_google_forms(write, step):
    rows = [
        "Timestamp,Username,Total score,Room,Room [Score],Sum?,Sum? [Score],Why?,Why? [Score]",
        "2024/05/01 1:00:00 PM GMT+2,a@x,2.50 / 5,4,-- / 0,12,1.00 / 1,So.,1.50 / 4",
        "2024/05/01 1:05:00 PM GMT+2,b@x,0.00 / 5,4,0.00 / 0,13,0.00 / 1,,0.00 / 4",
    ]
    path = write("\n".join(",".join(row.split(",")[::step]) for row in rows))
    assert sorted(answers_in(path)) == [
        ("a@x", "Sum?", 1),
        ("a@x", "Why?", 0.375),
        ("b@x", "Sum?", 0),
    ]
    assert answers_in(path, "occurred_at")[0] == (utc(2024, 5, 1, 11),)


def test_only_answers_that_students_share_are_kept_as_choices(write):
    rows = (f"2024-05-01,s{n},{'AB'[n % 2]},1 / 1,I am {n},1 / 1\n" for n in range(4))
    path = write("Timestamp,Username,Q,Q [Score],Q,Q [Score]\n" + "".join(rows))
    assert set(answers_in(path, "question_id", "choice")) == {
        ("Q", "A"),
        ("Q", "B"),
        ("Q (2)", None),
    }


def test_microsoft_forms(write):
    time = datetime(2024, 5, 1, 9, 30)
    path = write(
        workbook_of(
            ["ID", "Completion time", "Email", "Room", "Points - Room", "Sum?", "Points - Sum?"],
            [1, time, "a@x", "4", None, "12", 4],
            [2, time, "b@x", "4", None, "13", 1],
            [3, time, "anonymous", "4", None, "12", 4],
            ["Total", None, None, None, None, None, 9],
        )
    )
    assert answers_in(path) == [("a@x", "Sum?", 1), ("b@x", "Sum?", 0.25)]
    assert answers_in(path, "score", "occurred_at", max_score=8)[0] == (0.5, utc(2024, 5, 1, 9, 30))
    assert any("best mark" in note for note in report_of(path).notes)


def test_anki(write):
    ratings = "1", "2", "3.0", "4", "0", "1e0", "0.5"
    rows = (f"ada,55,171455040{n}000,{rating},2500\n" for n, rating in enumerate(ratings))
    path = write("user_id,card_id,review_time,review_rating,review_duration\n" + "".join(rows))
    assert answers_in(path, "score", "duration_s") == [(score, 2.5) for score in (0, 1, 1, 1, 0)]
    assert lines_by_reason(report_of(path)) == {
        "skipped: not graded": [6],
        "refused: the mark cannot be read": [8],
    }


def test_ankis_own_table_needs_a_student(write, imported, sqlite_url):
    path = write("id,cid,usn,ease,ivl,time\n1714550400000,55,-1,3,4,2500\n")
    with pytest.raises(InvalidInputError, match="--student ID"):
        imported(path)
    imported(path, "--student", "ada")
    assert stored(sqlite_url, "student_id", "question_id", "score", "occurred_at") == [
        ("ada", "55", 1, utc(2024, 5, 1, 8))
    ]


def test_pybkt(write):
    path = write("order_id,user_id,skill_name,correct\n10,a,add,1\n9,a,sign,0\n11,a,add,-1\n")
    assert answers_in(path, "question_id", "skills", "score") == [
        ("sign", ["sign"], 0),
        ("add", ["add"], 1),
    ]


def test_assistments_2017_skips_scaffolding(write):
    path = write(
        "studentId,skill,problemId,startTime,correct,original,hintCount,scaffold\n"
        "8,add,40,1100000000,0,1,2,0\n8,carry,41,1100000009,1,0,0,1\n"
    )
    assert answers_in(path, "question_id", "skills", "hints") == [("40", ["add"], 2)]


def test_three_lines(write):
    first = write("2\n7,8\n0,1\n\n1\n7,\n1,\n", "train.txt")
    history = read_history([first, write("1\n8\n0\n", "test.txt")])
    assert history.select("question_id", "skills", "score").rows() == [
        (skill, [skill], int(mark)) for skill, mark in ("70", "81", "71", "80")
    ]
    assert history["student_id"].rle_id().to_list() == [0, 0, 1, 2]
    assert history["student_id"].n_unique() == 3
    with pytest.raises(InvalidInputError, match="line 4: should be a count"):
        read_history(write("1\n7\n1\n3\n7,8\n0,1\n"))


def caliper_events(version, given):
    """The grade names the attempt by its id alone."""
    context = {"@context": f"http://purl.imsglobal.org/ctx/caliper/{version}"}
    item = {"id": f"{SITE}/item/1", "type": "AssessmentItem"}
    attempt = {"id": f"{SITE}/try/1", "type": "Attempt", "assignee": f"{SITE}/ada"}
    whole = attempt | {"id": f"{SITE}/try/0", "assignable": {"id": SITE, "type": "Assessment"}}
    response = {"id": f"{SITE}/response/1", "type": "MultipleChoiceResponse", "value": "C"}
    graded = context | {
        "type": "GradeEvent",
        "action": "Graded",
        "eventTime": "2024-05-01T08:00:00.000Z",
        "generated": {"id": f"{SITE}/score/1", "scoreGiven": given, "maxScore": 4},
    }
    completed = {"type": "AssessmentItemEvent", "action": "Completed", "object": item}
    return [
        context | completed | {"generated": response | {"attempt": attempt | {"assignable": item}}},
        graded | {"object": attempt["id"]},
        graded | {"object": whole},
    ]


@pytest.mark.parametrize("version", ["v1p1", "v1p2"])
def test_caliper(write, imported, sqlite_url, version):
    envelope = write(json.dumps({"sensor": SITE, "data": caliper_events(version, 1)}, indent=1))
    assert answers_in(envelope, "student_id", "question_id", "score", "choice") == [
        (f"{SITE}/ada", f"{SITE}/item/1", 0.25, "C")
    ]
    imported(envelope)
    assert imported(write(json_lines(*caliper_events(version, 3))))["corrected"] == 1
    assert stored(sqlite_url, "score") == [(0.75,)]
