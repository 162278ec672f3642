"""The two ways to mastery: a high probability, or a fair one with a streak."""

from datetime import UTC, datetime, timedelta

import pytest

import learntrace.testing
from learntrace import MasteryRule
from tests.tutoring.lessons import answer


@pytest.mark.parametrize(
    ("pattern", "mastered"),
    [
        ("11", False),
        ("111", True),
        ("1111110", True),  # sure enough to be allowed a slip
        ("00111", True),
        ("001110", False),
        ("01011", False),
        ("0" * 15 + "111", False),  # luck, after so many misses
    ],
)
def test_which_runs_of_answers_are_mastery(sdk, pattern, mastered):
    answer(sdk, "a", pattern)
    assert sdk.mastery("ada")["a"].mastered is mastered
    assert sdk.history("ada")[-1].mastered is mastered


def test_a_streak_does_not_lower_a_threshold_that_was_asked_for():
    with learntrace.testing.connect(mastery_rule=MasteryRule(threshold=0.9)) as sdk:
        answer(sdk, "a", "1" * 20)
        changes = sdk.history("ada")
    assert [one.mastered for one in changes] == [one.after >= 0.9 for one in changes]
    assert changes[-1].mastered


def test_middling_scores_are_no_streak(sdk):
    for number in range(10):
        sdk.record_response("ada", number, score=0.7, skills=["a"])
    mastery = sdk.mastery("ada")["a"]
    assert mastery.probability > sdk.mastery_rule.threshold and not mastery.mastered


@pytest.mark.parametrize(("days", "due"), [(13, []), (15, ["a"])])
def test_mastery_that_rests_on_a_streak_comes_up_for_review(sdk, days, due):
    answer(sdk, "a", "00111", start=datetime.now(UTC) - timedelta(days=days))
    assert list(sdk.due_for_review("ada")) == due
