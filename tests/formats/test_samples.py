"""The senders' own samples and the publishers' raw files, where they are at hand."""

import csv
import json
from collections import defaultdict

import pytest

import learntrace
from learntrace.formats import ReadOptions, read_history, read_questions
from learntrace.formats.options import Dates
from tests.formats.support import report_of, stored, utc

MOODLE_RIGHT = (
    "gapselect match multichoice multichoice_withchoices multichoiceset "
    "multichoiceset_withchoices numerical randomsamatch truefalse"
)
OPEN_EDX = {
    "": 0,
    "._no_response_type": 0,
    ".string_anwers": 0,
    ".unsupported_responsetype": 0,
    ".multiple_questions.correct": 1,
    ".multiple_questions.incorrect": 0,
    ".multiple_questions.partial_correct": 2 / 3,
}
# Every other JSON sample holds no graded answer of a known student.
SCORES = {
    "h5p/trax-0-answered": 0,
    **{f"moodle-xapi/mod_quiz.attempt_submitted.{kind}": 1 for kind in MOODLE_RIGHT.split()},
    "openedx-tracking/problem_check.server.list_answers": 0.5,
    **{
        f"openedx-{kind}/problem_check.server{name}": score
        for kind in ("xapi", "tracking")
        for name, score in OPEN_EDX.items()
    },
}
CORRECTIONS = {
    "xapi-spec/00-voided",
    "openedx-tracking/ucsd.problem_rescore",
    "openedx-tracking/ucsd.edx.grades.problem.score_overridden",
}


def json_samples(shared):
    return {f"{path.parent.name}/{path.stem}": path for path in (shared / "lms").glob("*/*.json")}


def test_every_json_sample_gives_its_score_or_a_reasoned_skip(shared):
    scores = {}
    for name, path in json_samples(shared).items():
        report = report_of(path)
        assert report.count("refused") == 0, name
        if report.taken:
            [scores[name]] = read_history(path)["score"]
        else:
            assert report.count("skipped") or name in CORRECTIONS, name
    assert scores == SCORES


def test_live_statements_give_the_same_scores_as_their_files(shared, sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        for tenant, (name, path) in enumerate(json_samples(shared).items()):
            if "tracking" not in name:
                sdk.for_tenant(tenant).record_xapi(json.loads(path.read_bytes()))
                expected = [(SCORES[name],)] if name in SCORES else []
                assert stored(sqlite_url, "score", tenant=str(tenant)) == expected, name


def test_h5p_questions_count_once_their_student_is_known(shared, sqlite_url):
    events = [
        json.loads(path.read_bytes()) for path in sorted(shared.glob("lms/h5p/cap*answered*"))
    ]
    for event in events:
        event["data"]["statement"]["actor"] = {"mbox": "mailto:ada@school.example"}
    with learntrace.connect(sqlite_url) as sdk:
        outcomes = [receipt.outcome for receipt in sdk.record_xapi(events)]
    assert outcomes == ["recorded", "recorded", "skipped"]


def rows_of(path, **options):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, **options))


def test_moodle_grades(shared, imported):
    folder = shared / "lms/moodle-csv"
    path = folder / "moodleStats.grades_report.csv"
    marks = [
        (row["Email address"], f"z/{slot}", float(mark))
        for row in rows_of(path)
        for slot in range(1, 10)
        if row["State"] == "Finished" and (mark := row[f"Q. {slot} /1.00"]) != "-"
    ]
    history = read_history(path, ReadOptions(quiz="z"))
    assert [row[:3] for row in history.sort("row").rows()] == marks
    assert history.sort("row")["occurred_at"][0] == utc(2021, 3, 1, 3, 35)
    for when, new in (("before", 47), ("after", 5)):
        path = folder / f"sandbox.grades.{when}-manual-grading.csv"
        assert imported(path, "--quiz", "z")["new"] == new
    with pytest.raises(learntrace.InvalidInputError, match="Grades report, not Responses"):
        read_history(folder / "sandbox.responses.head.csv")


def test_datashop(shared):
    folder = shared / "lms/datashop"
    small = read_history(folder / "ds1_student_step_export.txt", ReadOptions(kc_model="Default"))
    assert (small.height, small["score"].sum()) == (18, 9)
    assert small["skills"][0].to_list() == ["extra", "skill-A"]
    options = ReadOptions(kc_model="Original", dates=Dates.MONTH_FIRST)
    with pytest.raises(learntrace.InvalidInputError, match="--dates"):
        read_history(folder / "ds76_student_step_export.txt", ReadOptions(kc_model="Original"))
    steps = read_history(folder / "ds76_student_step_export.txt", options)
    assert (steps.height, steps["score"].sum()) == (230, 142)
    transactions = read_history(folder / "ds76_tx_All_Data_74_2018_0912_070949.txt", options)
    assert (transactions.height, transactions["score"].sum()) == (351, 226)
    assert transactions.row(0)[:5] == (*steps.row(0)[:4], utc(1996, 2, 1, 5, 0, 48))
    with pytest.raises(learntrace.InvalidInputError, match="no outcome column"):
        read_history(folder / "ds76_tx_All_Data_74_2018_0912_070949_min_cols.txt")


def test_raw_assistments(shared):
    path = shared / "data/raw/assist2009_skill_builder_15students.csv"
    skills = defaultdict(set)
    for row in rows_of(path):
        if row["original"] == "1":
            key = row["user_id"], int(row["order_id"]), row["problem_id"], float(row["correct"])
            skills[key] |= {row["skill_id"]} - {""}
    history = read_history(path).sort("student_id", maintain_order=True)
    assert [row[:4] for row in history.rows()] == [
        (key[0], *key[2:], sorted(skills[key])) for key in sorted(skills)
    ]


def test_raw_kdd_cup(shared):
    history = read_history(shared / "data/raw/kdd_algebra_2006_2007_head.txt.gz")
    assert (history.height, history["score"].sum()) == (18_219, 13_602)
    assert history.sort("row").row(2)[:7] == (
        "JG4Tz",
        "Unit CTA1_01, Section CTA1_01-1 / LDEMO_WKST / R2C1",
        *(1.0, ["Identifying units"], utc(2006, 10, 26, 9, 53, 46), 5.0, 0),
    )


def test_prepared_files_keep_every_row_in_place(shared):
    path = shared / "data/dbe_kt22.test.csv.gz"
    assert read_history(path)["row"].to_list() == list(range(30_263))


def test_question_files(shared):
    questions = read_questions(shared / "data/dbe_kt22.questions.csv")
    assert (questions.height, questions["text"].null_count()) == (212, 0)
    eedi = read_questions(shared / "data/raw/eedi_misconceptions_train.csv")
    assert eedi.height == 1869
    assert eedi["answer"][1] == "Does not simplify"
    assert eedi["misconception"][1].count("; ") == 1


def test_of_calipers_own_examples_only_an_items_grade_is_an_answer(shared):
    if not (paths := sorted(shared.glob("caliper/*.json"))):
        pytest.skip("Caliper's examples are not in ../shared")
    scores = {}
    for path in paths:
        report = report_of(path)
        assert report.count("refused") == 0, path.name
        if report.taken:
            [scores[path.stem]] = read_history(path)["score"]
    assert scores == {f"{version}.caliperEventGradeGradedItem": 1 for version in ("v1p1", "v1p2")}
