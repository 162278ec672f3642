"""ASSISTments, DataShop, Moodle and Open edX, and question files."""

import json

import pytest

from learntrace import InvalidInputError
from learntrace.formats import ReadOptions, read_history, read_questions
from tests.formats.support import json_lines, lines_by_reason, log_line, report_of, stored, utc


def tabs(text):
    return text.replace(";", "\t")


def test_assistments_gives_one_answer_per_order_id(write):
    history = read_history(
        write(
            "order_id,user_id,problem_id,original,correct,skill_id,ms_first_response,hint_count\n"
            "100,1,20,1,0,5,2500,1\n99,1,21,1,1,5_6,-7,0\n101,1,22,0,1,,1,0\n100,1,20,1,0,8.0,2500,1\n"
        )
    )
    assert history.select("question_id", "score", "skills", "duration_s", "hints").rows() == [
        ("21", 1.0, ["5", "6"], None, 0),
        ("20", 0.0, ["5", "8"], 2.5, 1),
    ]


STEPS = tabs(
    "Anon Student Id;Problem Hierarchy;Problem Name;Step Name;First Transaction Time;"
    "First Attempt;KC (Fine);KC (Coarse)\n"
    "s;Unit 1;P;x;2020-01-01 10:00:00;hint;add~~carry|borrow;sums\n"
    "s;Unit 1;P;y;2020-01-01 10:01:00;correct;.;sums\n"
)
TRANSACTIONS = tabs(
    "Anon Student Id;Time;Time Zone;Level (Unit);Problem Name;Step Name;Attempt At Step;Outcome;"
    "Input;KC (Fine);KC (Fine)\n"
    's;2020-01-01 10:00:00;US/Eastern;1;P;x;1;HINT;"unclosed;add;carry|borrow\n'
    's;2020-01-01 10:00:30;US/Eastern;1;P;x;2;CORRECT;"a" b;add;carry|borrow\n'
    "s;2020-01-01 10:00:40;US/Eastern;1;P;;;;;;\n"
    "s;2020-01-01 10:01:00;US/Eastern;1;P;y;1;CORRECT;4;;\n"
)


def test_both_datashop_exports_give_the_same_first_attempts(write, imported):
    steps, transactions = write(STEPS, "steps.txt"), write(TRANSACTIONS, "tx.txt")
    with pytest.raises(InvalidInputError, match="--kc-model: 'Fine', 'Coarse'"):
        read_history(steps)
    options = ReadOptions(kc_model="fine", timezone="America/New_York")
    for history in (read_history(steps, options), read_history(transactions)):
        assert history.select("question_id", "score", "skills", "occurred_at").rows() == [
            ("Unit 1 / P / x", 0.0, ["add", "carry|borrow"], utc(2020, 1, 1, 15)),
            ("Unit 1 / P / y", 1.0, [], utc(2020, 1, 1, 15, 1)),
        ]
    assert imported(transactions)["new"] == 2
    assert imported(steps, "--kc-model", "Fine")["already_stored"] == 2


def test_a_step_that_is_in_two_samples_counts_once(write):
    header, *steps = STEPS.splitlines()
    rows = [f"{sample}\t{step}\n" for sample in ("All Data", "Unit 1") for step in steps]
    path = write(f"Sample\t{header}\n" + "".join(rows))
    assert read_history(path, ReadOptions(kc_model="Fine")).height == 2


def test_long_step_and_skill_names_are_shortened_but_stay_apart(write):
    long = "z" * 600
    text = STEPS.replace("\tx\t", f"\t{long}1\t").replace("\ty\t", f"\t{long}2\t")
    history = read_history(write(text.replace("sums", long)), ReadOptions(kc_model="Coarse"))
    assert [len(question) for question in set(history["question_id"])] == [512, 512]
    assert len(history["skills"][0][0]) == 255


GRADES = """\
Last name,Email address,Status,Started,Completed,Duration,Grade/3.00,Q. 1 /2.00,Q. 2 /1.00
A,a@x.example,Finished,1 May 2024  9:00 AM,1 May 2024  9:00 AM,20 secs,,1.00,Requires grading
A,a@x.example,Finished,1 May 2024  9:00 AM,1 May 2024  9:00 AM,25 secs,,-0.50,-
B,b@x.example,In progress,1 May 2024  9:00 AM,-,-,-,2.00,-
Overall average,,,,,,1.00,0.25,-
"""


def test_moodle_marks_are_shares_and_ungraded_is_never_wrong(write):
    path = write(GRADES)
    with pytest.raises(InvalidInputError, match="--quiz"):
        read_history(path)
    assert [row[:3] for row in read_history(path, ReadOptions(quiz="w1")).rows()] == [
        ("a@x.example", "w1/1", 0.5),
        ("a@x.example", "w1/1", 0.0),
    ]
    assert lines_by_reason(report_of(path, quiz="w1")) == {
        "skipped: an unfinished attempt, or a row of averages": [4, 5],
        "skipped: not graded": [2, 3],
    }


def test_a_moodle_report_in_german(write):
    path = write(
        "Nachname;E-Mail-Adresse;Status;Begonnen;Beendet;Dauer;Bewertung/2,00;F 1 /2,00\n"
        "A;a@x.example;Beendet;1. Mai 2024 09:00;1. Mai 2024 09:05;5 Minuten;1,50;1,50\n"
    )
    assert read_history(path, ReadOptions(quiz="w1")).row(0)[:5] == (
        ("a@x.example", "w1/1", 0.75, [], utc(2024, 5, 1, 9, 5))
    )


def test_a_moodle_re_export_in_another_order_regrades(write, imported, sqlite_url):
    header, first, second, *_ = GRADES.splitlines(keepends=True)
    imported(write(GRADES), "--quiz", "w1")
    marked = write(header + second + first.replace("1.00,Requires grading", "2.00,0.25"))
    counts = imported(marked, "--quiz", "w1")
    assert (counts["new"], counts["already_stored"], counts["corrected"]) == (1, 1, 1)
    assert stored(sqlite_url, "question_id", "score") == [("w1/1", 1), ("w1/1", 0), ("w1/2", 0.25)]
    assert imported(marked, "--quiz", "w1")["already_stored"] == 3


def test_of_one_click_in_open_edx_only_the_servers_check_counts(write):
    check = log_line(grade=2, max_grade=3, success="incorrect")
    check["context"]["asides"] = {"tagging_aside": {"saved_tags": {"learning_outcome": ["sums"]}}}
    queued = {"p1_2_1": {"correctness": None, "queuestate": {"key": "k"}}}
    path = write(
        'ut short"}\n'
        + "2024-03-01 10:00:00,1 INFO 9 [tracking] [user 7] logger.py:41 - "
        + json_lines(
            check,
            log_line(source="browser") | {"event": "input_1=4"},
            log_line("/courses/c/handler/problem_check"),
            log_line("problem_graded") | {"event": ["a", "b"]},
            log_line(minute=1, grade=0, max_grade=0),
            log_line(minute=2, grade=0, max_grade=1, correct_map=queued),
            check,
        ),
        "tracking.log",
    )
    assert [row[:4] for row in read_history(path).rows()] == [("7", "block@p1", 2 / 3, ["sums"])]
    lines = lines_by_reason(report_of(path))
    assert (lines["refused: not a JSON object"], lines["skipped: not graded"]) == ([1], [6, 7])


def test_open_edx_rescoring_corrects_the_last_answer_even_in_an_earlier_file(
    write, imported, sqlite_url
):
    checks = (log_line(minute=minute, grade=0, max_grade=2) for minute in (1, 2, 9))
    monday = write(json_lines(*checks), "monday.log")
    override = {"user_id": "7", "new_weighted_earned": 3, "new_weighted_possible": 4}
    tuesday = write(
        json_lines(
            log_line("edx.grades.problem.score_overridden", 4, user=1, **override),
            log_line("problem_rescore", 3, source="task", new_score=1, new_total=2),
            log_line("problem_rescore", 3, user=8, new_score=1, new_total=2),
        ),
        "tuesday.log",
    )
    imported(monday)
    assert imported(tuesday)["problems"][0]["lines"] == [3]
    assert imported(monday, tuesday)["corrected"] == 0
    assert stored(sqlite_url, "score") == [(0,), (0.75,), (0,)]
    assert read_history([tuesday, monday])["score"].to_list() == [0, 0.75, 0]


def test_questions_merge_their_rows_and_may_lack_any_column(write):
    path = write("ID;Skill;Question;Retired\n007;b;Why?;no\n007;a;;yes\nq2;;;\nq3;;;perhaps\n")
    questions = read_questions(path)
    assert questions.select("question_id", "skills", "text", "retired", "hint").rows() == [
        ("007", ["a", "b"], "Why?", True, None),
        ("q2", [], None, None, None),
    ]


def test_eedi_questions_take_misconceptions_from_the_file_beside_them(write):
    write("MisconceptionId,MisconceptionName\n4,Adds\n", "misconception_mapping.csv")
    texts = ",".join(f"Answer{letter}Text" for letter in "ABCD")
    ids = ",".join(f"Misconception{letter}Id" for letter in "ABCD")
    path = write(f"QuestionId,ConstructId,CorrectAnswer,{texts},{ids}\n1,9,B,5,6,7,8,4.0,,4,\n")
    question = read_questions(path).row(0, named=True)
    assert json.loads(question["choices"]) == ["5", "6", "7", "8"]
    assert [question[name] for name in ("skills", "answer", "misconception")] == [
        ["9"],
        "6",
        "Adds",
    ]
