import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import msgspec
import numpy as np
import polars as pl
import pytest

import learntrace.testing
from benchmarks.real_mastery import at_their_last_answers, gaps_from_predict, record
from learntrace.formats import read_history
from learntrace.model.runtime import Model
from learntrace.model.state import Answer, State
from learntrace.types.errors import InvalidInputError
from learntrace_training.data.history import answers_of, catalog_of
from learntrace_training.directions import check_directions
from learntrace_training.evaluation.metrics import measure
from learntrace_training.evaluation.predictions import predict_history
from learntrace_training.evaluation.verdicts import mastery_figures, tries_of
from learntrace_training.training import train
from scripts.simulated import simulated_history
from tests.training.small import fake_texts, history, served, trained

QUICK = {"epochs": 2, "device": "cpu"}
IS_TEST = pl.col("student_id").str.contains("[05]$")


def scored(model, rows, **settings):
    """The metrics on a fifth of the students, of a model trained on the others."""
    test = rows.filter(IS_TEST)
    result = train(rows.filter(~IS_TEST), model, settings)
    return measure(test["score"].to_numpy(), result.predict(test)), result


@pytest.mark.slow
def test_the_default_keeps_its_auc_and_true_mastery_on_real_students(shared, tmp_path):
    training, test = (
        read_history(shared / "data" / f"assist2009.{part}.csv.gz") for part in ("train", "test")
    )
    bundle = tmp_path / "default.bundle"
    bundle.write_bytes(train(training, settings={"device": "cpu"}).bundle.to_bytes())
    model = Model(bundle.read_bytes())
    assert measure(test["score"].to_numpy(), predict_history(model, test))["auc"] >= 0.8033

    figures = mastery_figures(tries_of(model, test))
    assert figures.precision >= 0.85 and figures.ece <= 0.03
    some = test.filter(pl.col("student_id").rank("dense") <= 40)
    with learntrace.testing.connect(bundle=bundle) as sdk:
        sdk.register_questions(learntrace.Question(*one) for one in catalog_of(training).items())
        record(sdk, some)
        gaps = np.abs([*gaps_from_predict(sdk, at_their_last_answers(some))])
    assert (gaps <= 0.1).mean() >= 0.95


@pytest.mark.parametrize("model", ["default", "dynemb"])
def test_coin_flips_cannot_be_predicted(model):
    rows = simulated_history(600, 20, questions=1000)
    rows = rows.with_columns(score=np.random.default_rng(7).integers(2, size=len(rows)) * 1.0)
    result, test = train(rows.head(4000), model, {"epochs": 4}), rows.tail(8000)
    auc = measure(test["score"].to_numpy(), result.predict(test))["auc"]
    assert auc == pytest.approx(0.5, abs=0.02)
    # A leak through the question statistics would show as a loss below that of a coin.
    assert min(epoch.validation_loss for epoch in result.epochs) > np.log(2) - 0.01


@pytest.mark.parametrize("model", ["default", "dynemb"])
def test_another_seed_gives_another_model(model):
    first, other = (train(history(), model, QUICK | {"seed": seed}) for seed in (3, 4))
    assert not np.array_equal(first.predict(history()), other.predict(history()))


@pytest.mark.slow
def test_another_process_writes_the_same_bytes_and_prints_nothing(tmp_path):
    script = """
        import sys
        from pathlib import Path
        from tests.training.small import trained

        for name in ("default", "dynemb"):
            Path(sys.argv[1], name).write_bytes(trained(name).bundle.to_bytes())
    """
    done = subprocess.run(
        [sys.executable, "-c", dedent(script), tmp_path],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    for name in ("default", "dynemb"):
        assert (tmp_path / name).read_bytes() == trained(name).bundle.to_bytes()


def test_training_stops_early_and_keeps_the_best_pass():
    result = train(history(), "dynemb", {"epochs": 200, "patience": 2})
    losses = [epoch.validation_loss for epoch in result.epochs]
    assert len(losses) < 200
    assert result.bundle.manifest.metrics["log_loss"] == pytest.approx(min(losses), abs=1e-5)


def test_the_default_learns_what_ratings_cannot():
    rows = simulated_history(120, 30, questions=30)
    alternating = (pl.int_range(pl.len()) + pl.col("student_id").rank("dense")) % 2
    metrics, _ = scored("default", rows.with_columns(score=alternating.cast(float)), epochs=4)
    assert metrics["auc"] > 0.95


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(
            lambda: simulated_history(150, 30, questions=20_000), id="questions-seen-once"
        ),
        pytest.param(lambda: simulated_history(50, 150, questions=200), id="few-long-histories"),
    ],
)
@pytest.mark.slow
def test_the_default_is_no_worse_than_its_tracker_on_sparse_data(rows):
    # With so few students, one seed's choice of validation students decides too much.
    default, elo = (
        np.mean([scored(model, rows(), epochs=3, seed=seed)[0]["log_loss"] for seed in range(3)])
        for model in ("default", "elo")
    )
    assert default < elo + 0.005


@pytest.mark.parametrize(
    ("model", "change"),
    [
        pytest.param("default", {"score": pl.lit(1.0)}, id="all-right"),
        pytest.param("default", {"score": pl.lit(0.0), "question_id": pl.lit("q")}, id="one-wrong"),
        pytest.param("default", {"skills": pl.lit([], pl.List(pl.String))}, id="untagged"),
        pytest.param("dynemb", {"score": pl.lit(0.0), "question_id": pl.lit("q")}, id="dynemb"),
    ],
)
@pytest.mark.slow
def test_tiny_and_one_sided_data_give_a_sound_model(model, change):
    rows = simulated_history(3, 10).with_columns(**change)
    bundle = train(rows, model, QUICK).bundle
    assert check_directions(Model(bundle.to_bytes()), rows, long_run=1000) == []


@pytest.mark.slow
def test_a_model_trained_without_times_forgets_and_is_not_thrown_by_them():
    rows = simulated_history(100, 40)
    untimed = rows.with_columns(
        pl.col("occurred_at", "duration_s").map_batches(lambda column: column.clear(len(column)))
    )
    _, result = scored("default", untimed, epochs=4)
    model, test = Model(result.bundle.to_bytes()), rows.filter(IS_TEST)
    with_times = predict_history(model, test.with_columns(hints=3))
    assert np.abs(with_times - predict_history(model, untimed.filter(IS_TEST))).mean() < 0.03

    state = State()
    model.update([state], [[Answer(f"q{n}", ("skill-1",), 1.0, 0.0) for n in range(12)]])
    now, next_year = (model.mastery([state], [["skill-1"]], time) for time in (0, 3e7))
    assert next_year < now - 0.05


def test_predictions_hold_still_while_a_student_thinks():
    model, rows = served("default"), history().head(20)
    state, run = State(), answers_of(rows, catalog_of(rows))
    model.update([state], [run])
    question = model.vocabulary.look_up("question-1", ())
    seen = [model.predict([state], [question], run[-1].time + wait) for wait in (0, 3, 30, 200)]
    assert np.ptp(seen) < 1e-3


def test_the_default_finds_the_earlier_question_that_foretells_another():
    # Each of the last ten questions repeats the result of the one ten before it.
    rows = simulated_history(100, 20)
    scores = np.tile(np.random.default_rng(0).integers(2, size=(100, 10)), 2).ravel() * 1.0
    step = pl.int_range(pl.len()).over("student_id")
    rows = rows.with_columns(score=scores, question_id=step.cast(str), skills=["skill"])
    found, without = (
        scored("default", rows, epochs=3, **left_out)[0]["auc"]
        for left_out in ({}, {"without": "correlated"})
    )
    assert without + 0.1 < found
    assert 0.8 < found < 0.92  # half the answers are coin flips, which allows 0.875


@pytest.mark.slow
def test_the_default_follows_a_question_whose_key_was_fixed():
    rows = simulated_history(200, 20, questions=10)
    week = pl.col("student_id").rank("dense")
    rows = rows.with_columns(pl.col("occurred_at") + pl.duration(weeks=week))
    fixed_at = rows["occurred_at"].quantile(0.6, "lower")
    broken = (pl.col("question_id") == "question-0") & (pl.col("occurred_at") < fixed_at)
    rows = rows.with_columns(score=pl.when(broken).then(0.0).otherwise("score"))
    model = Model(train(rows, "default", {"epochs": 6}).bundle.to_bytes())
    question = model.vocabulary.look_up("question-0", ())
    then, undated, today = (
        model.predict([State()], [question], time)[0, 0]
        for time in (rows["occurred_at"].min().timestamp(), None, fixed_at.timestamp() + 3e8)
    )
    assert then + 0.05 < undated < today - 0.05


@pytest.mark.slow
def test_the_date_changes_nothing_where_questions_never_changed():
    rows = simulated_history(50, 150, questions=200)
    model = Model(train(rows, "default", QUICK).bundle.to_bytes())
    questions = [model.vocabulary.look_up(f"question-{n}", ()) for n in range(200)]
    times = rows["occurred_at"].dt.epoch("s")
    first, last = (model.predict([State()], questions, at) for at in (times.min(), times.max()))
    assert np.array_equal(first, last)


def test_partial_credit_moves_mastery_part_of_the_way():
    runs = [[Answer("question-1", ("skill-1",), score)] for score in (0.0, 0.5, 1.0)]
    for model in (served("default"), served("dynemb")):
        model.update(states := [State(), State(), State()], runs)
        low, middle, high = (state.skills["skill-1"].probability for state in states)
        assert low < middle < high


@pytest.mark.parametrize("model", ["default", "dynemb"])
def test_a_last_span_of_one_answer_trains(model):
    form = {"form": "question"} if model == "dynemb" else {}
    assert len(train(history(), model, QUICK | form | {"span": 19}).epochs) == 2


def test_text_reaches_dynemb():
    texts = fake_texts(sorted(set(history()["question_id"])))
    without = train(history(), "dynemb", QUICK).predict(history())
    assert np.abs(train(history(), "dynemb", QUICK, texts=texts).predict(history()) - without).any()


def test_ten_thousand_answers_leave_the_default_sound_and_its_state_small():
    model = served("default")
    assert check_directions(model, history()) == []
    rows, state = simulated_history(1, 1000, skills=30), State()
    model.update([state], [answers_of(rows, catalog_of(rows))])
    assert len(msgspec.msgpack.encode(state)) < 4096


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("lstm",), "no model called 'lstm'.*dynemb"),
        (("dynemb", {"widht": 3}), "no setting 'widht'.*width"),
        (("dynemb", {"cell": "cnn"}), "cell.*lstm"),
        (("default", {"epochs": 0}), "epochs"),
        (("default", {"learning_rate": "nan"}), "learning_rate"),
    ],
)
def test_bad_settings_are_named(arguments, message):
    with pytest.raises(InvalidInputError, match=message):
        train(history(), *arguments)


@pytest.mark.parametrize("rows", [0, 5, 28])
def test_too_little_data_is_refused(rows):
    with pytest.raises(InvalidInputError, match="Too little data"):
        train(history().head(rows))
