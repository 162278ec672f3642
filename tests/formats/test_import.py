"""`learntrace import` and `learntrace export`."""

import csv
import random

import polars as pl
import pytest

import learntrace
from learntrace.engine.tracer import Tracer
from learntrace.formats import importing, read_history, staging, write_csv
from tests.formats.support import stored
from tests.support import cli, count, differences

UNTIMED = "student,question,correct\nada,q1,0\nada,q1,0\nbob,q1,1\nada,q2,1\n"
TIMED = "student,question,correct,time\nada,q1,0,2024-01-01 10:00\nada,q1,0,2024-01-01 10:00\n"


@pytest.mark.parametrize(
    ("text", "more"), [(UNTIMED, "ada,q1,0\n"), (TIMED, "ada,q1,0,2024-01-01 10:00\n")]
)
def test_repeated_attempts_all_count_and_repeated_imports_do_not(
    write, imported, sqlite_url, text, more
):
    rows = text.count("\n") - 1
    assert imported(write(text))["new"] == rows
    assert imported(write(text, "renamed.csv"), write(text))["new"] == 0
    longer = imported(write(text + more))
    assert (longer["new"], longer["already_stored"]) == (1, rows)
    assert count(sqlite_url, "responses") == rows + 1


def test_derived_ids_never_change_between_releases(write, imported, sqlite_url):
    imported(write("student,question,correct,time\na,q,1,\nb,q,1,2024-01-01T00:00:00Z\n"))
    assert stored(sqlite_url, "event_id") == [
        ("01cc0a520a9d5c52011e9f73",),
        ("54d3af8a4ecc89a78d3112b0",),
    ]


def test_mending_a_refused_row_adds_only_that_row(write, imported):
    assert imported(write(UNTIMED.replace("ada,q1,0", "ada,q1,oops", 1)))["refused"] == 1
    mended = imported(write(UNTIMED))
    assert (mended["new"], mended["already_stored"]) == (1, 3)


def test_importing_again_with_the_right_zone_adds_nothing(write, imported):
    imported(write(TIMED))
    assert imported(write(TIMED), "--timezone", "Asia/Tokyo")["new"] == 0


def test_another_untimed_file_holds_other_attempts(write, imported):
    imported(write(UNTIMED))
    assert imported(write("student,question,correct\nada,q2,1\nada,q1,0\n"))["new"] == 2


def test_an_untimed_retake_is_refused_until_it_is_named(write, imported):
    imported(write(UNTIMED))
    retake = write("student,question,correct\nada,q1,1\n")
    [problem] = imported(retake, status=1)["problems"]
    assert problem["lines"] == [2]
    assert "--source" in problem["reason"]
    assert [imported(retake, "--source", "retake")["new"] for _ in range(2)] == [1, 0]


def test_a_source_keeps_two_sittings_on_one_date_apart(write, imported):
    path = write("student,question,correct,date\nada,q1,1,2024-01-01\n")
    assert [imported(path, "--source", name)["new"] for name in ("am", "pm", "am")] == [1, 1, 0]


def test_a_changed_mark_is_a_regrade_but_another_question_is_not(write, imported, sqlite_url):
    header = "student,question,score,event_id\n"
    imported(write(header + "ada,q1,0,e1\nada,q2,0,e2\n"))
    counts = imported(write(header + "ada,q1,0.5,e1\nada,q9,1,e2\n"))
    assert (counts["corrected"], counts["refused"], counts["taken"]) == (1, 1, 1)
    assert stored(sqlite_url, "question_id", "score") == [("q1", 0.5), ("q2", 0)]


def shuffled_answers(write, rows):
    rng = random.Random(5)
    lines = [
        f"s{rng.randrange(9)},q{(question := rng.randrange(6))},{rng.randrange(2)},k{question % 3},"
        f"{rng.choice(['', *(f'2024-01-0{day}' for day in range(1, 6))])}\n"
        for _ in range(rows)
    ]
    return write("student,question,correct,skills,time\n" + "".join(lines))


def test_import_leaves_what_training_reads_even_when_sorted_on_disk(
    write, imported, database_url, monkeypatch
):
    path = shuffled_answers(write, 600)
    history = read_history(path).drop("row").sort("student_id", maintain_order=True)
    monkeypatch.setattr(staging, "ROWS_IN_MEMORY", 100)
    monkeypatch.setattr("learntrace.formats.readers.delimited.CHUNK_ROWS", 70)
    assert imported(path, database=database_url)["new"] == 600
    assert stored(database_url, *history.columns) == history.rows()
    assert differences(database_url) == []


def test_an_import_that_crashed_is_finished_by_the_next(write, imported, sqlite_url, monkeypatch):
    path = shuffled_answers(write, 200)
    apply, calls = Tracer.apply, iter(range(2))

    def crashing(*arguments, **options):
        if next(calls, None) is None:
            raise learntrace.UnavailableError("The database went away.")
        return apply(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(learntrace.UnavailableError):
        patch.setattr(importing, "EVENTS_AT_ONCE", 35)
        patch.setattr(Tracer, "apply", crashing)
        imported(path)
    counts = imported(path)
    assert (counts["already_stored"], counts["new"]) == (70, 130)
    history = read_history(path).drop("row").sort("student_id", maintain_order=True)
    assert stored(sqlite_url, *history.columns) == history.rows()


def test_an_unclear_file_stops_the_import_before_anything_is_stored(write, imported, sqlite_url):
    unclear = write("student,question,correct,date\na,q,1,01/02/2024\n", "second.csv")
    with pytest.raises(learntrace.InvalidInputError, match=r"second\.csv: line 2"):
        imported(write(UNTIMED), unclear)
    assert count(sqlite_url, "responses") == 0


def test_an_erased_student_is_not_imported_again(write, imported, sqlite_url):
    imported(write(UNTIMED))
    with learntrace.connect(sqlite_url) as sdk:
        sdk.erase_student("ada")
    assert imported(write(UNTIMED))["erased"] == 3
    assert stored(sqlite_url, "student_id") == [("bob",)]


def test_a_dry_run_reports_and_touches_no_database(write, tmp_path):
    write(UNTIMED + "bob,q2,maybe\n")
    printed = cli("import", "answers.csv", "--dry-run", cwd=tmp_path).stdout
    assert "4 taken, 0 skipped, 1 refused" in printed
    assert "1 refused: the mark cannot be read (answers.csv, line 6)" in printed
    assert [path.name for path in tmp_path.iterdir()] == ["answers.csv"]


def test_questions_go_to_the_catalog_and_empty_cells_change_nothing(write, imported, sqlite_url):
    imported(write(UNTIMED), "--questions", write("question_id,skills\nq1,sums\n", "q.csv"))
    imported("--questions", write("question_id,skills,text,retired\nq1,,Why?,yes\n", "q.csv"))
    with learntrace.connect(sqlite_url) as sdk:
        assert sdk.questions()["q1"] == learntrace.Question(
            "q1", ["sums"], text="Why?", retired=True
        )
        assert sdk.mastery("ada")["sums"].attempts == 2


FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "'=1", "a;=1", "\t=1", "\uff1d1"]


def test_no_cell_opens_as_a_formula(tmp_path):
    write_csv(pl.DataFrame({"id": FORMULAS, "tags": [["=x"]] * 8, "n": -1}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    assert [row[0] for row in rows] == [
        *("'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "''=1", "a;'=1", "'\t'=1", "'\uff1d1")
    ]
    assert rows[0][1:] == ["'=x", "-1"]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_export_imports_elsewhere_as_it_was(command, imported, sqlite_url, tmp_path, name):
    with learntrace.connect(sqlite_url) as sdk:
        for text in [*FORMULAS[:6], "007", 'say "hi",\nJosé']:
            skills = [text, "a|b"] if text == "007" else [text]
            sdk.record_response(text, text, score=1 / 3, skills=skills, hints=2, duration_s=1.234)
    assert "Wrote 8 rows" in command("export", "responses", tmp_path / name)
    assert imported(tmp_path / name)["already_stored"] == 8
    assert imported(tmp_path / name, "--tenant", "copy")["new"] == 8
    columns = [*read_history(tmp_path / name).drop("row").columns, "event_id"]
    assert stored(sqlite_url, *columns, tenant="copy") == stored(sqlite_url, *columns)


def test_exported_mastery_follows_a_retagging(write, command, imported, tmp_path):
    imported(write(UNTIMED))
    imported("--questions", write("question_id,skills\nq1,sums\nq2,sums\n", "q.csv"))
    command("export", "mastery", tmp_path / "mastery.csv")
    mastery = pl.read_csv(tmp_path / "mastery.csv").filter(skill="sums")
    assert mastery.select("student_id", "attempts").rows() == [("ada", 3), ("bob", 1)]


@pytest.mark.parametrize("name", ["out.xlsx", "absent/out.csv"])
def test_an_export_that_cannot_be_written_says_why(command, tmp_path, name):
    with pytest.raises(learntrace.InvalidInputError, match=name):
        command("export", "mastery", tmp_path / name)


def test_a_question_file_names_skills_and_options(tmp_path, sqlite_url):
    questions = tmp_path / "questions.csv"
    questions.write_text(
        "question_id,skills,skill_text,choices\n"
        "q1,9,Sets,yes|no\nq2,9|10,Sets | Joins,\nq3,1|2,A | B,\n"
    )
    cli("import", "--questions", questions, "--database", sqlite_url)
    with learntrace.connect(sqlite_url) as sdk:
        assert {id_: one.name for id_, one in sdk.skills().items()} == {"9": "Sets", "10": "Joins"}
        assert sdk.questions()["q1"].choices == {"yes": "yes", "no": "no"}
