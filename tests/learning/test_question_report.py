"""The report tells a teacher which questions need a look, and leaves sound ones alone."""

import json
from datetime import UTC, datetime

import numpy as np
import polars as pl

import learntrace
import learntrace.testing
from benchmarks import question_health
from learntrace import Question, QuestionFlag
from learntrace.formats import read_history
from tests.support import cli, drain, sql

TRAP = "<script>alert(1)</script>"


def exam(students=150, seed=0):
    """The right option is always A. q0 is keyed B, and q1 lures many to the trap."""
    random = np.random.default_rng(seed)
    for student, ability in enumerate(random.normal(size=students)):
        for question in range(20):
            wrong = TRAP if question == 1 else random.choice(["B", "C", "D"])
            choice = "A" if random.logistic() < 1.3 * ability + 0.4 else str(wrong)
            yield {
                "student_id": student,
                "question_id": f"q{question}",
                "correct": choice == ("B" if question == 0 else "A"),
                "choice": choice,
                "event_id": question,
            }


def flagged(reports):
    return {id_: one.flags for id_, one in reports.items() if one.flags}


def test_a_wrong_key_is_named_and_a_favoured_option_listed(database_url):
    with learntrace.connect(database_url) as sdk:
        sdk.register_questions([Question("unasked")])
        sdk.record_responses(exam())
        reports = sdk.question_report()
    assert flagged(reports) == {"q0": {QuestionFlag.MISKEYED}}
    first = next(iter(reports.values()))
    assert (first.likely_key, first.answers) == ("A", 150)
    assert first.options[0].strong_share > 0.7 > 0.45 > first.options[0].weak_share
    assert [one.choice for one in first.options if one.right] == ["B"]
    favoured = {id_: one.favoured for id_, one in reports.items() if one.favoured}
    assert favoured == {"q0": ("A",), "q1": (TRAP,)}
    assert reports["q2"].difficulty_low < reports["q2"].difficulty < reports["q2"].difficulty_high
    assert reports["unasked"].answers == 0


def test_the_options_of_hard_questions_are_not_favoured_by_those_who_only_guess():
    random = np.random.default_rng(0)
    choices = random.choice(list("ABCD"), (120, 40), p=[0.4, 0.2, 0.2, 0.2])
    with learntrace.testing.connect() as sdk:
        sdk.record_responses(
            learntrace.Response(student, question, correct=bool(choice == "A"), choice=str(choice))
            for (student, question), choice in np.ndenumerate(choices)
        )
        assert sum(bool(one.favoured) for one in sdk.question_report().values()) <= 2


def test_without_choices_it_is_flagged_but_no_key_is_named():
    with learntrace.testing.connect() as sdk:
        sdk.record_responses(one | {"choice": None} for one in exam(1000))
        report = sdk.question_report()["q0"]
    assert (report.flags, report.likely_key) == ({QuestionFlag.MISKEYED}, None)


def test_only_first_answers_count_as_they_are_now_graded():
    with learntrace.testing.connect() as sdk:
        assert sdk.question_report() == {}
        sdk.record_responses(exam())
        sdk.record_responses(one | {"event_id": None, "correct": True} for one in exam(20))
        for one in exam():
            if one["question_id"] == "q0":
                sdk.regrade(one["student_id"], 0, correct=one["choice"] == "A")
        sdk.erase_student(149)
        reports = sdk.question_report()
        assert flagged(reports) == {} and reports["q0"].answers == 149
        assert sdk.question_report(student_ids=range(12))["q0"].answers == 12


def test_choices_pass_through_kafka_and_a_client_sees_its_own(on_kafka):
    with learntrace.connect() as sdk:
        sdk.record_responses(exam(30))
        before = sdk.question_report()
    drain()
    with learntrace.connect() as sdk:
        after = sdk.question_report()
    assert before["q1"].options == after["q1"].options != ()


def test_choices_come_from_files_and_xapi_but_essays_do_not(tmp_path, sqlite_url):
    (tmp_path / "a.csv").write_text(
        f"student,question,correct,Choice\nada,q1,0,B\nada,q2,1,\nada,q3,0,{'x' * 300}\n"
    )
    assert (
        "without its choice" in cli("import", tmp_path / "a.csv", "--database", sqlite_url).stdout
    )
    with learntrace.connect(sqlite_url) as sdk:
        sdk.record_xapi(
            {
                "actor": {"mbox": "mailto:bob@example.com"},
                "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
                "object": {"id": kind, "definition": {"interactionType": kind}},
                "result": {"success": False, "response": "2[,]0"},
            }
            for kind in ("choice", "long-fill-in")
        )
    stored = dict(sql(sqlite_url, "SELECT question_id, choice FROM learntrace_responses"))
    assert stored == {"q1": "B", "q2": None, "q3": None, "choice": "0|2", "long-fill-in": None}
    cli("export", "responses", tmp_path / "out.csv", "--database", sqlite_url)
    assert set(read_history(tmp_path / "out.csv")["choice"]) == {"B", "0|2", None}


def test_the_command_and_both_pages_show_it_with_text_as_text(tmp_path, sqlite_url):
    pl.DataFrame(exam()).write_csv(answers := tmp_path / "exam.csv")
    cli("import", answers, "--database", sqlite_url)
    shown = cli("questions", "--database", sqlite_url, "--report", tmp_path / "a.html").stdout
    assert "1 of 20 questions are flagged" in shown
    found = json.loads(cli("questions", "--json", "--database", sqlite_url).stdout)["questions"]
    assert (found["q0"]["flags"], found["q0"]["likely_key"]) == (["miskeyed"], "A")
    said = cli("evaluate", "starter", answers, "--report", tmp_path / "b.html").stderr
    assert said.startswith(f"{answers}: a table of answers")
    for page in ((tmp_path / name).read_text() for name in ("a.html", "b.html")):
        assert "Its key is likely A." in page and "&lt;script&gt;" in page and TRAP not in page


def test_a_difficulty_is_never_shown_as_a_certainty(tmp_path, sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        sdk.record_responses(
            {"student_id": student, "question_id": question, "correct": question == "easy"}
            for student in range(400)
            for question in ("easy", "hard")
        )
    page = tmp_path / "a.html"
    shown = cli("questions", "--all", "--database", sqlite_url, "--report", page).stdout
    for text in (shown, page.read_text()):
        assert "98% to 99%" in text and "1% to 2%" in text


def test_each_flag_finds_its_fault_and_no_sound_question():
    reports, faults = question_health.simulated_exam(np.random.default_rng(0), 3000)
    assert all(flag in reports[id_].flags for flag, id_ in faults.items())
    assert flagged(reports).keys() == set(faults.values())
    changed = reports[faults[QuestionFlag.CHANGED]]
    assert changed.became_easier
    assert abs(changed.changed_at - datetime.fromtimestamp(60 * 1500, UTC)).total_seconds() < 3600
    mistagged = faults[QuestionFlag.MISTAGGED]
    assert reports[mistagged].suggested_skills == (str(int(mistagged) % 4),)


def test_skills_are_suggested_from_text():
    with learntrace.testing.connect() as sdk:
        sdk.register_skills([learntrace.Skill("s3", name="Percentages")])
        sdk.register_questions(
            [
                Question("a", ["fractions"], text="Add the fractions 1/2 and 1/3."),
                Question("b", ["angles"], text="What is the sum of a triangle's angles?"),
                Question("c", text="Which fraction is larger?"),
                Question("d", text="Give the percentage."),
                Question("e", text="Name Peru's capital."),
            ]
        )
        suggested = {id_: one.suggested_skills for id_, one in sdk.question_report().items()}
    assert suggested == {"a": (), "b": (), "c": ("fractions",), "d": ("s3",), "e": ()}


def test_wrong_keys_are_found_in_a_real_exam(shared):
    exam = read_history(shared / "data" / "medical.csv.gz")
    some = exam["question_id"].unique().sort().gather_every(20)
    rows, keys = question_health.miskeyed(exam, some, np.random.default_rng(0), "as students err")
    reports = question_health.report_on(rows)
    assert all(QuestionFlag.MISKEYED in reports[id_].flags for id_ in keys)
    assert sum(reports[id_].likely_key == key for id_, key in keys.items()) >= 4
    assert sum(QuestionFlag.MISKEYED in one.flags for one in reports.values()) <= 5 + 2
