import csv
import json
import random
import subprocess
import sys
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest
from typer.testing import CliRunner

from learntrace.model.bundle import starter_bytes
from learntrace.model.runtime import Model
from learntrace.model.state import Answer, State
from learntrace.types.errors import BundleError, InvalidInputError
from learntrace_cli.main import app
from learntrace_training.evaluation import metrics, predictions

HEADER = ["student_id", "question_id", "correct", "skills", "timestamp"]


@pytest.fixture(autouse=True)
def quick_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(metrics, "RESAMPLES", 5)


def answers(count=90, seed=0):
    pick = random.Random(seed).randrange
    questions = [pick(9) for _ in range(count)]
    return [[f"s{pick(6)}", f"q{number}", pick(2), f"k{number % 3}"] for number in questions]


def evaluate(rows, *arguments, bundle="starter"):
    with open("answers.csv", "w", newline="", encoding="utf-8") as file:  # noqa: PTH123
        csv.writer(file).writerows([HEADER[: len(rows[0])], *rows])
    command = ["evaluate", bundle, "answers.csv", *arguments]
    return CliRunner().invoke(app, command, catch_exceptions=False).stdout


def predicted(rows):
    evaluate(rows, "--predictions", "out.csv")
    with open("out.csv", newline="", encoding="utf-8") as file:  # noqa: PTH123
        header, *written = csv.reader(file)
    assert header == ["student_id", "question_id", "correct", "probability"]
    return [row[:3] for row in written], np.array([float(row[3]) for row in written])


def test_predictions_are_in_file_order_and_equal_one_step_at_a_time(monkeypatch):
    monkeypatch.setattr(predictions, "STUDENTS_PER_CHUNK", 2)
    monkeypatch.setattr(predictions, "RESPONSES_PER_CHUNK", 16)
    rows, model, states = answers(), Model(starter_bytes()), {}
    stepped = [
        model.update([states.setdefault(student, State())], [[Answer(question, (skill,), score)]])
        for student, question, score, skill in rows
    ]
    labels, probability = predicted(rows)
    assert labels == [[str(cell) for cell in row[:3]] for row in rows]
    assert probability == pytest.approx(np.concatenate(stepped), abs=1e-6)


def test_a_file_out_of_time_order_keeps_its_order_and_is_predicted_in_times():
    rows = [[*row, f"2024-03-{day:02}T09:00:00Z"] for day, row in enumerate(answers(28), 1)]
    labels, probability = predicted(rows)
    backward_labels, backward = predicted(rows[::-1])
    assert backward_labels == labels[::-1]
    assert backward == pytest.approx(probability[::-1], abs=1e-6)


def test_no_answer_reaches_its_own_or_an_earlier_prediction():
    rows = answers()
    changed = rows[:40] + [[s, q, 1 - score, skill] for s, q, score, skill in rows[40:]]
    before, after = predicted(rows)[1], predicted(changed)[1]
    assert np.array_equal(before[:41], after[:41])
    assert not np.allclose(before[41:], after[41:])


def test_a_question_has_the_skills_of_all_its_rows():
    def with_tags(*tags):
        return predicted([["a", "p", 1, "x"], *(["a", "q", 1, tag] for tag in tags)])[1]

    assert np.array_equal(with_tags("", "y", "x|y"), with_tags("x|y", "x|y", "x|y"))
    assert not np.allclose(with_tags("", "y", "x|y"), with_tags("y", "y", "y"))


def test_ids_do_not_open_as_formulas():
    labels, _ = predicted([["=1+1", "@SUM(A1)", 1, "x"], ["b", "q", 0, "x"]])
    assert labels[0][:2] == ["'=1+1", "'@SUM(A1)"]


def test_json_has_the_figures_of_the_predictions_and_their_slices():
    rows = answers()
    figures, probability = json.loads(evaluate(rows, "--json")), predicted(rows)[1]
    expected = metrics.measure(np.array([row[2] for row in rows]), probability)
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert (figures["responses"], figures["students"]) == (90, 6)
    sizes = {name: part["responses"] for name, part in figures["slices"].items()}
    first = sum(min(count, 10) for count in Counter(row[0] for row in rows).values())
    assert sizes == {"first_answers": first, "later_answers": 90 - first}


def test_mastery_is_judged_on_first_tries_by_what_was_said_before_each():
    rows = [["ada", f"q{n}", int(n != 7), "sums"] for n in range(8)]
    figures = json.loads(evaluate([*rows, ["ada", "q7", 1, "sums"]], "--json"))["mastery"]
    assert (figures["first_tries"], figures["coverage"], figures["precision"]) == (8, 0.25, 0.5)
    assert "25.0% of first tries" in evaluate(rows)


def test_one_student_with_one_class_has_no_auc_and_no_intervals():
    rows = [["a", "q", 1, "x"]] * 3
    figures = json.loads(evaluate(rows, "--json", "--report", "out.html"))
    assert figures["auc"] is None
    assert figures["log_loss"] > 0
    assert not any(figures["intervals"].values())
    assert "undefined" in evaluate(rows)


def test_partial_credit_is_written_as_it_is():
    labels, _ = predicted([["a", "q", 0.25, "x"], ["a", "q", 1, "x"]])
    assert [float(row[2]) for row in labels] == [0.25, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--protocol", "10+40"], "50 responses"),
        (["--predictions", "answers.csv"], "already uses answers.csv"),
        (["--predictions", "out", "--report", "out"], "already uses out"),
        (["--report", "missing/out.html"], "create the folder missing"),
        (["--report", "."], "it is a folder"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(arguments, message):
    with pytest.raises(InvalidInputError, match=message):
        evaluate(answers(), *arguments)


def test_a_file_that_is_no_bundle_is_refused():
    with pytest.raises(BundleError, match="not a model bundle"):
        evaluate(answers(), bundle="answers.csv")


def test_the_report_loads_nothing_and_shows_skills_as_text(tmp_path):
    from learntrace.formats import read_history
    from learntrace_training.training import train

    names = {"k0": "<script>alert(1)</script>", "k1": "$\\bad$ & co", "k2": "_分数"}
    rows = [[*row[:3], names[row[3]]] for row in answers()]
    evaluate(rows)
    (tmp_path / "mf").write_bytes(train(read_history("answers.csv"), "mf").bundle.to_bytes())
    figures = json.loads(evaluate([*rows, ["s0", "new", 1, ""]], "--json", bundle="mf"))
    evaluate(rows, "--report", "out.html", bundle="mf")

    tags, links, texts = [], [], []

    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append(tag)
            links.extend(value for name, value in attributes if name.endswith(("href", "src")))

        def handle_data(self, data):
            texts.append(data)

    Page().feed((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert tags.count("svg") == 2
    assert "script" not in tags
    assert all(link.startswith("#") for link in links)
    assert set(names.values()) <= set(texts)

    questions = [row[1] for row in rows]
    rare = sum(questions.count(question) < 10 for question in questions)
    assert figures["slices"]["rare_questions"]["responses"] == rare
    assert figures["slices"]["unseen_questions"]["responses"] == 1


def test_evaluating_needs_no_torch():
    evaluate(answers(10))
    script = (
        "import sys; from learntrace_cli.main import app; "
        "app(['evaluate', 'starter', 'answers.csv', '--report', 'a'], standalone_mode=False); "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
