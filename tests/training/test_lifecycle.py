import json
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import learntrace
from learntrace.engine.tracer import Tracer
from learntrace.formats import write_csv
from learntrace.model.bundle import Bundle
from learntrace.types.errors import BundleError, InvalidInputError
from learntrace_cli.main import app
from learntrace_training.data.simulation import Population, simulate
from learntrace_training.evaluation.metrics import measure
from learntrace_training.features.tracker import Dynamics
from learntrace_training.lifecycle.improve import improve
from learntrace_training.lifecycle.live import live_metrics
from learntrace_training.training import train
from tests.support import differences, sql
from tests.training.small import Remembering, history, trained, with_tracker

UNEVEN = Population(question_spread=2.0, days_between_sessions=0.01, answers_per_session=1.0)


def record(url, students=80, answers=30, **options):
    responses = simulate(students, answers, questions=20, skills=4, population=UNEVEN, **options)
    with learntrace.connect(url) as sdk:
        sdk.record_responses(learntrace.Response(**one._asdict()) for one in responses)


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def elo(rows):
    return train(rows, "elo").bundle


def decide(url, fit=elo):
    with Tracer.open(url) as tracer:
        decision = improve(tracer, "default", fit)
        assert tracer.models.active("default").id == decision.active_model
        return decision


@pytest.fixture
def url(sqlite_url, monkeypatch, tmp_path):
    monkeypatch.setenv("LEARNTRACE_DATABASE_URL", sqlite_url)
    monkeypatch.chdir(tmp_path)
    return sqlite_url


@pytest.mark.parametrize("students", [0, 4, 10])
def test_too_little_data_keeps_the_starter(url, students):
    record(url, students)
    assert "too little data" in run("train", "--activate")
    assert [one["active"] for one in json.loads(run("models", "list", "--json"))["models"]] == [
        True
    ]


def test_a_small_class_is_trained_and_faces_the_starter_with_all_that_it_has_learnt(url):
    record(url, students=30)
    decision = decide(url, lambda rows: train(rows).bundle)
    candidate, active = (decision.comparison[one] for one in ("candidate", "active"))
    assert decision.candidate.manifest.training["passes"] == 0
    assert min(candidate["auc"], active["auc"]) > 0.8
    assert not decision.activated or candidate["log_loss"] < active["log_loss"]


def test_cron_activates_a_better_model_and_rollback_undoes_it(url):
    record(url)
    first = json.loads(run("train", "--activate", "--epochs", 3, "--json"))
    assert first["activated"]
    assert first["comparison"]["candidate"]["auc"] > first["comparison"]["active"]["auc"] + 0.01
    with learntrace.connect(url) as sdk:
        assert sdk.predict("student-1", ["question-1"])["question-1"].model == first["active_model"]
        sdk.record_response("student-1", "question-1", correct=True)

    assert "not clearly lower" in run("train", "--activate", "--epochs", 3)
    starter, default = json.loads(run("models", "list", "--json"))["models"]
    assert (starter["live"]["responses"], default["live"]["responses"]) == (2400, 1)
    assert default["active"]
    assert default["offline"] == first["validation"]
    assert first["active_model"] in run("models", "list")
    assert starter["id"] in run("models", "rollback")
    run("refold")
    assert differences(url) == []


@pytest.mark.slow
def test_the_comparison_uses_nothing_that_either_model_was_trained_on(url):
    record(url)
    run("train", "--model", "elo", "--out", "all.bundle")
    run("models", "activate", "all.bundle")
    assert "newer than the active model's training, and there are 0" in decide(url).reason

    seen = []
    record(url, answers=3, start=datetime(2021, 1, 1, tzinfo=UTC))
    decision = decide(url, lambda rows: seen.append(rows) or elo(rows))
    assert "the latest 240 responses" in decision.reason
    assert len(seen[0]) == 2400
    assert decision.candidate.manifest.trained_until == seen[0]["occurred_at"].max()


def test_a_worse_candidate_is_not_activated(url):
    record(url)
    decision = decide(url, lambda rows: elo(rows.with_columns(score=1 - pl.col("score"))))
    assert not decision.activated
    assert decision.active_model.startswith("starter")


@pytest.mark.slow
def test_a_better_candidate_that_fails_the_direction_checks_is_not_activated(url):
    def fit(rows):
        bundle = elo(rows)
        wrong = with_tracker(Remembering(Dynamics()), "elo").graphs["mastery"]
        return replace(bundle, graphs=bundle.graphs | {"mastery": wrong})

    record(url)
    decision = decide(url, fit)
    assert not decision.activated
    assert "time alone raises mastery" in decision.reason


@pytest.mark.slow
def test_a_model_activated_meanwhile_is_not_replaced(url):
    def fit(rows):
        with Tracer.open(url) as tracer:
            tracer.models.activate("default", trained("bias").bundle.to_bytes())
        return elo(rows)

    record(url)
    assert decide(url, fit).active_model.startswith("bias")


def test_a_damaged_bundle_leaves_the_active_model(url, tmp_path):
    (tmp_path / "cut.bundle").write_bytes(trained("elo").bundle.to_bytes()[:-40])
    with pytest.raises(BundleError, match="damaged"):
        run("models", "activate", "cut.bundle")
    (only,) = json.loads(run("models", "list", "--json"))["models"]
    assert only["active"]


def test_live_metrics_count_live_answers_as_they_are_now_graded(database_url):
    record(database_url, 20)
    with learntrace.connect(database_url) as sdk:
        gone, regraded = (sdk.record_response("ada", "q", correct=False) for _ in range(2))
        sdk.retract("ada", gone.event_id)
        sdk.regrade("ada", regraded.event_id, score=1.0)
        long_ago = datetime.now(UTC) - timedelta(days=9000)
        sdk.record_response("student-1", "q", correct=True, occurred_at=long_ago)
    rows = sql(
        database_url, "SELECT event_id, score, predicted FROM learntrace_responses WHERE live"
    )
    score, predicted = np.array(
        [(s + (id_ == regraded.event_id), p) for id_, s, p in rows if id_ != gone.event_id]
    ).T
    with Tracer.open(database_url) as tracer:
        (live,) = live_metrics(tracer.database, "default").values()
    exact = measure(score, predicted)
    assert live == pytest.approx((601, exact["auc"], exact["ece"]), abs=3e-3)


def test_the_models_commands_need_no_extra(url, tmp_path):
    (tmp_path / "elo.bundle").write_bytes(trained("elo").bundle.to_bytes())
    program = """
import sys
sys.modules.update(dict.fromkeys(["torch", "sklearn", "scipy", "onnx", "matplotlib"]))
from learntrace_cli.main import app
for command in (["activate", "elo.bundle"], ["list"], ["rollback"]):
    app(["models", *command], standalone_mode=False)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "Rolled back to starter" in done.stdout, done.stderr


def test_train_reads_a_file_and_takes_settings(url, tmp_path):
    write_csv(history().with_columns(pl.col("skills").list.join("|")), tmp_path / "answers.csv")
    options = "--model", "dynemb", "--cell", "gru", "--epochs", 1, "--set", "width=8"
    run("train", "answers.csv", *options, "--protocol", "most-recent")
    training = Bundle.from_bytes((tmp_path / "model.bundle").read_bytes()).manifest.training
    assert training["responses"] == 560  # all but the latest fifth
    assert training["settings"].items() >= {"cell": "gru", "epochs": 1, "width": 8}.items()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["answers.csv", "--activate"], "Import the file first"),
        (["answers.csv", "--out", "answers.csv"], "already uses"),
        (["--out", "nowhere/model.bundle"], "create the folder"),
        (["--out", "."], "it is a folder"),
        (["--set", "width"], "NAME=VALUE"),
        (["--model", "elo", "--questions", "questions.csv"], "reads no text"),
        ([], "Too little data"),
    ],
)
def test_train_refuses_what_it_cannot_do(url, arguments, message):
    with pytest.raises(InvalidInputError, match=message):
        run("train", *arguments)
