"""What each baseline is meant to compute. That serving equals training is tested for all models."""

import numpy as np
import polars as pl
import pytest

from learntrace.model.runtime import Model
from learntrace.model.state import Answer, State
from learntrace.types.errors import InvalidInputError
from learntrace_training.features.text import FIELDS, QuestionTexts
from learntrace_training.training import train
from scripts.simulated import simulated_history


@pytest.fixture(scope="module")
def history():
    return simulated_history(60, 30, questions=12, skills=3)


@pytest.fixture(scope="module")
def questions(history):
    return history["question_id"].unique().sort().to_list()


def served(history, name, **settings):
    return Model(train(history, name, {"epochs": 2, **settings}).bundle.to_bytes())


def chances(model, questions, scores=()):
    """Of each question, after these scores on the first."""
    state = State()
    for score in scores:
        model.update([state], [[Answer(questions[0], (), score)]])
    asked = [model.vocabulary.look_up(question, ()) for question in questions]
    return model.predict([state], asked, None)[0]


def test_bias_is_each_questions_mean_whatever_the_student_did(history, questions):
    model = served(history, "bias")
    means = history.group_by("question_id").agg(pl.mean("score")).sort("question_id")["score"]
    assert chances(model, questions) == pytest.approx(means.to_numpy(), abs=0.05)
    assert np.array_equal(chances(model, questions, [0, 0]), chances(model, questions))


@pytest.mark.slow
def test_online_factorisation_starts_as_the_offline_one_and_follows_the_answers(history, questions):
    offline, online = served(history, "mf"), served(history, "mf-online")
    start = chances(offline, questions, [1, 1])
    assert chances(online, questions) == pytest.approx(start, abs=1e-6)
    wrong, half, right = (chances(online, questions, [score] * 3) for score in (0, 0.5, 1))
    assert (wrong < half).all()
    assert (half < right).all()
    assert (wrong < start).all()
    assert (start < right).all()


@pytest.mark.slow
def test_dkt_tells_questions_of_one_skill_apart_only_on_question_ids(history, questions):
    skill_sets = history["skills"].n_unique()
    assert skill_sets < len(questions)
    for ids, distinct in (("skills", skill_sets), ("questions", len(questions))):
        assert len(set(chances(served(history, "dkt", ids=ids), questions, [1]))) == distinct


@pytest.mark.slow
def test_sakt_sees_its_window_and_no_further(history, questions):
    model = served(history, "sakt", window=3)
    all_right = chances(model, questions, [1, 1, 1, 1])
    assert np.array_equal(chances(model, questions, [0, 1, 1, 1]), all_right)
    assert not np.allclose(chances(model, questions, [1, 0, 1, 1]), all_right)


def test_semkt_stays_under_a_million_parameters_with_the_papers_encoder(history, questions):
    vectors = np.random.default_rng(0).normal(0, 1 / 32, (len(questions), 1024)).astype(np.float32)
    embedded = {q: dict.fromkeys(FIELDS, v) for q, v in zip(questions, vectors, strict=True)}
    trained = train(history, "semkt", {"epochs": 1}, texts=QuestionTexts("wide", 1024, embedded))
    assert sum(weights.numel() for weights in trained.network.parameters()) < 1_000_000


def test_semkt_needs_text_of_the_questions_that_were_answered(history):
    with pytest.raises(InvalidInputError, match="--questions"):
        train(history, "semkt")
    others = QuestionTexts("any", 2, {"other": {"text": np.ones(2, np.float32)}})
    with pytest.raises(InvalidInputError, match="ids match"):
        train(history, "semkt", texts=others)
