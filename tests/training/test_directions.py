"""The direction checks must catch models that are wrong."""

import pytest

from learntrace.model.runtime import Model
from learntrace_training.directions import check_directions
from learntrace_training.features.tracker import Dynamics, Tracker
from tests.training.small import Remembering, strangers, with_tracker

STILL = {
    "ability_gain": 0.0,
    "rating_variance": 1e-9,
    "least_gain": 0.0,
    "form_gain": 0.0,
    "trace_worth": 0.0,
    "worth_gain": 0.0,
}


@pytest.mark.parametrize(
    ("tracker", "complaints"),
    [
        (
            Tracker(Dynamics(least_gain=-2.0)),
            [
                "a run of wrong answers moves mastery the wrong way",
                "of real answers move mastery the right way",
            ],
        ),
        (
            Tracker(Dynamics(**STILL)),
            ["leaves a skill's mastery where it was", "leave mastery undecided"],
        ),
        (Remembering(Dynamics()), ["time alone raises mastery"]),
    ],
)
def test_a_faulty_model_is_caught(tracker, complaints):
    model = Model(with_tracker(tracker).to_bytes())
    found = " ".join(check_directions(model, strangers().head(60), long_run=50))
    assert [complaint for complaint in complaints if complaint not in found] == []
