"""What holds for every model that `learntrace train` can find."""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import learntrace_training
from learntrace.model.state import Answer, State
from learntrace_training.data.history import answers_of, catalog_of
from learntrace_training.directions import check_directions
from learntrace_training.evaluation.predictions import predict_history
from tests.training.small import VARIANTS, history, served, strangers, trained

pytestmark = pytest.mark.parametrize("variant", VARIANTS)


def test_streaming_through_onnx_equals_the_torch_batch(variant):
    model, rows = served(variant), strangers()
    states = defaultdict(State)
    asked, answered = [], []
    for student, answer in zip(rows["student_id"], answers_of(rows, catalog_of(rows)), strict=True):
        state = states[student]
        question = model.vocabulary.look_up(answer.question_id, answer.skills)
        asked.append(model.predict([state], [question], answer.time).item())
        answered.append(model.update([state], [[answer]]).item())

    expected = trained(variant).predict(rows)
    assert expected.std() > 0.01
    np.testing.assert_allclose(answered, expected, atol=1e-4)
    np.testing.assert_allclose(asked, expected, atol=1e-4)
    np.testing.assert_allclose(predict_history(model, rows), expected, atol=1e-4)


def test_reading_many_students_and_questions_equals_reading_each(variant):
    model, rows = served(variant), strangers()
    runs = [answers_of(own, catalog_of(rows)) for own in rows.partition_by("student_id")]
    states = [State() for _ in runs]
    model.update(states, runs)
    questions = [model.vocabulary.look_up(one.question_id, one.skills) for one in runs[0][:20]]
    now = runs[0][-1].time

    each = [[model.predict([state], [one], now).item() for one in questions] for state in states]
    np.testing.assert_allclose(model.predict(states, questions, now), each, atol=1e-5)
    for skill, known in states[0].skills.items():
        if known.time == now:
            mastery = model.mastery(states[:1], [[skill]], now)
            assert mastery.item() == pytest.approx(known.probability, abs=1e-5)


def test_an_answer_changes_no_prediction_up_to_its_own(variant):
    rows = strangers()
    later = pl.int_range(pl.len()) >= 150
    changed = rows.with_columns(
        score=pl.when(later).then(1 - pl.col("score")).otherwise("score"),
        duration_s=pl.when(later).then(1.0).otherwise("duration_s"),
        hints=pl.when(later).then(9).otherwise("hints"),
    )
    for predict in (trained(variant).predict, lambda f: predict_history(served(variant), f)):
        before, after = predict(rows), predict(changed)
        np.testing.assert_allclose(before[:151], after[:151], atol=1e-6)
        assert np.abs(before - after).max() > 0.01


def test_mastery_moves_the_right_way(variant):
    assert check_directions(served(variant), strangers().head(90), long_run=300) == []


def test_unseen_questions_of_unseen_skills_get_moving_predictions(variant):
    runs = [[Answer(f"new-{n}", ("new",), score) for n in range(6)] for score in (1.0, 0.0)]
    rising, falling = served(variant).update([State(), State()], runs).reshape(2, -1)
    assert 0.3 < rising[0] < 0.8
    assert rising[-1] > rising[0] + 0.1
    assert falling[-1] < falling[0] - 0.1


def test_a_bundle_holds_no_student_id_and_no_path(variant):
    bundle = trained(variant).bundle
    parts = [bundle.manifest.model_dump_json().encode(), *bundle.graphs.values()]
    content = b"".join([*parts, *bundle.extras.values()])
    assert not any(student.encode() in content for student in set(history()["student_id"]))
    for path in (".py", sys.prefix, str(Path(learntrace_training.__file__).parent)):
        assert path.encode() not in content
