import csv
import sys

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from learntrace.model.bundle import Bundle, starter_bytes
from learntrace.model.runtime import Model
from learntrace.model.state import Answer, State
from learntrace.types.errors import BundleError, ConfigurationError, InvalidInputError
from learntrace_cli.main import app
from learntrace_training.features.text import FIELDS, embed_questions

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEARNTRACE_CACHE_DIR", str(tmp_path / "cache"))


def run(*command):
    return CliRunner().invoke(app, command, catch_exceptions=False).stdout


def test_any_text_may_be_missing_and_each_is_embedded_once(monkeypatch):
    questions = pl.DataFrame(
        {
            "question_id": ["a", "b", "c", "d"],
            "text": ["Add 1/2 and 1/3.", "What is 1/4 + 1/5?", "Name a river in Spain.", " "],
            "misconception": ["Adds the denominators", None, None, None],
        }
    )
    texts = embed_questions(questions, ENCODER)
    a, b, c, d, unlisted = texts.vectors(["a", "b", "c", "d", "e"])
    assert a @ a == pytest.approx(1, abs=1e-5)
    assert a @ b > a @ c + 0.3
    assert not d.any()
    assert not unlisted.any()
    assert [field for field in FIELDS if texts.vectors(["a"], field).any()] == [
        "text",
        "misconception",
    ]

    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    again = embed_questions(questions.reverse(), ENCODER)
    assert np.array_equal(again.features(list("abcd")), texts.features(list("abcd")))
    with pytest.raises(ModuleNotFoundError):
        embed_questions(questions, "another/encoder")


def test_a_file_without_text_a_bad_encoder_and_a_bad_cache_are_explained(tmp_path):
    with pytest.raises(InvalidInputError, match="has no text"):
        embed_questions(pl.DataFrame({"question_id": ["a"], "text": [None]}), ENCODER)
    questions = pl.DataFrame({"question_id": ["a"], "text": ["Why?"]})
    (tmp_path / "empty").mkdir()
    with pytest.raises(ConfigurationError, match="Cannot load the text encoder"):
        embed_questions(questions, "empty")
    (tmp_path / "cache" / "text-vectors.sqlite3").write_text("not a database, whatever its name")
    with pytest.raises(ConfigurationError, match="LEARNTRACE_CACHE_DIR"):
        embed_questions(questions, ENCODER)


def write(path, *rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def test_a_new_question_is_predicted_from_its_text_without_retraining(tmp_path):
    def question(name, number, hard):
        text = f"Integrate x to the power {number}." if hard else f"Count {number} apples."
        return name, "maths", text, "Forgets the constant" if hard else ""

    header = "question_id", "skills", "text", "misconception"
    write(tmp_path / "old.csv", header, *(question(f"q{n}", n, n % 2) for n in range(30)))
    new = question("easy", 77, False), question("hard", 77, True), question("q0", 77, True)
    write(tmp_path / "new.csv", header, *new, ("blank", "maths", "", ""))
    random = np.random.default_rng(0)
    answers = [
        (student, f"q{n}", int(random.random() < (0.15 if n % 2 else 0.9)), "maths")
        for student in range(40)
        for n in random.permutation(30)
    ]
    write(tmp_path / "answers.csv", ("student_id", "question_id", "correct", "skills"), *answers)
    text_options = "--questions", "old.csv", "--encoder", ENCODER
    run("train", "answers.csv", "--model", "semkt", "--epochs", "3", "--out", "old", *text_options)
    assert "Added 2 questions" in run("add-questions", "old", "new.csv", "--out", "new")

    def chances(bundle):
        model, state = Model((tmp_path / bundle).read_bytes()), State()
        model.update([state], [[Answer("q1", (), 0.0), Answer("q2", (), 1.0)]])
        asked = [model.vocabulary.look_up(q, ("maths",)) for q in ("easy", "hard", "q0", "blank")]
        return model.predict([state], asked, None)[0]

    before, after = chances("old"), chances("new")
    assert before[0] == before[1]
    assert after[0] > 0.7
    assert after[1] < 0.35
    assert np.array_equal(after[2:], before[2:])
    manifest = Bundle.from_bytes((tmp_path / "new").read_bytes()).manifest
    assert manifest.question_skills[-2:] == [[manifest.skills.index("maths")]] * 2


def test_a_model_that_reads_no_text_takes_no_questions(tmp_path):
    (tmp_path / "starter").write_bytes(starter_bytes())
    with pytest.raises(BundleError, match="--model semkt"):
        run("add-questions", "starter", "new.csv", "--out", "new")
