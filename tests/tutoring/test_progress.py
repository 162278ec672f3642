"""History, review, who is stuck, and the rules' settings."""

from dataclasses import FrozenInstanceError
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from math import inf, nan

import pytest
from sqlalchemy import create_engine, event

import learntrace
from learntrace import InvalidInputError, MasteryRule, Question, QuestionRule, Reason, StuckRule
from tests.tutoring.lessons import LONG_AGO, answer, master


def test_history_shows_what_each_answer_did(sdk):
    receipts = answer(sdk, "a", "1101")
    changes = sdk.history("ada")
    assert [change.event_id for change in changes] == [one.event_id for one in receipts]
    assert [change.after > change.before for change in changes] == [True, True, False, True]
    for earlier, later in pairwise(changes):
        assert later.before == pytest.approx(earlier.after, abs=1e-4)
    assert changes[-1].after == pytest.approx(sdk.mastery("ada")["a"].probability, abs=1e-4)
    assert sdk.history("nobody") == sdk.history("ada", "unknown") == []


def test_one_skills_history_is_part_of_the_whole(sdk):
    answer(sdk, "a", "10")
    answer(sdk, "b", "000")
    sdk.record_response("ada", "both", score=0.5, skills=["a", "b"])
    whole = sdk.history("ada")
    assert [change.skill for change in whole] == list("aabbbab")
    assert sdk.history("ada", "a") == [change for change in whole if change.skill == "a"]


def test_history_follows_corrections_and_new_tags(sdk):
    first, second, _ = answer(sdk, "a", "000")
    sdk.retract("ada", first.event_id)
    sdk.regrade("ada", second.event_id, score=1.0)
    assert [one.score for one in sdk.history("ada")] == [1.0, 0.0]
    sdk.register_questions([Question("a2", ["b"])])
    assert [(one.skill, one.score) for one in sdk.history("ada")] == [("a", 1.0), ("b", 0.0)]


def test_history_shows_forgetting_between_answers(sdk):
    answer(sdk, "a", "11111", start=LONG_AGO)
    answer(sdk, "a", "1")
    *_, earlier, later = sdk.history("ada")
    assert earlier.occurred_at == LONG_AGO + timedelta(minutes=4)
    assert later.before < earlier.after - 0.05


def test_only_skills_that_were_mastered_and_faded_are_due(sdk):
    answer(sdk, "never", "0010010010", start=LONG_AGO - timedelta(days=1))
    master(sdk, "faded", start=LONG_AGO)
    master(sdk, "fresh")
    due = sdk.due_for_review("ada")
    assert list(due) == ["faded"]
    assert not due["faded"].mastered
    assert sdk.due_for_review("nobody") == {}


def test_a_skill_stays_due_until_it_is_mastered_again(sdk):
    master(sdk, "a", start=LONG_AGO)
    answer(sdk, "a", "0")
    assert list(sdk.due_for_review("ada")) == ["a"]
    master(sdk, "a")
    assert sdk.due_for_review("ada") == {}


def test_mastery_outlasts_a_night_and_a_slip_on_another_skill(sdk):
    master(sdk, "a", start=datetime.now(UTC) - timedelta(days=1))
    answer(sdk, "b", "0")
    assert sdk.mastery("ada")["a"].mastered
    assert sdk.next_question("ada", skills=["a"]).reason is Reason.ALL_MASTERED
    assert sdk.due_for_review("ada") == {}


def test_nobody_with_a_good_forecast_is_stuck(sdk):
    answer(sdk, "a", "0" * 6)
    assert sdk.stuck(["ada"])
    for _ in range(20):
        for change in sdk.history("ada")[:6]:
            sdk.record_response("ada", change.question_id, correct=True)
    assert sdk.mastery("ada")["a"].probability > 0.7 and not sdk.stuck(["ada"])


def test_stuck_is_much_practice_and_more_missed_than_known(sdk):
    patterns = {
        "spinning": "1000" * 5,
        "lost": "0" * 9,
        "starting": "0000",
        "fair": "1101101110" * 3,
        "recovering": "0" * 9 + "1111",
        "done": "1" * 60,
    }
    for student, pattern in patterns.items():
        answer(sdk, "a", pattern, student, LONG_AGO)
    found, heat_map = sdk.stuck([*patterns, "absent"]), sdk.class_mastery([*patterns])
    assert [(one.student_id, one.skill, one.attempts) for one in found] == [
        ("lost", "a", 9),
        ("spinning", "a", 20),
    ]
    for one in found:
        assert one.probability == pytest.approx(heat_map[one.student_id]["a"].probability)
    assert sdk.stuck(list(patterns), ["b"]) == sdk.stuck([]) == []
    assert len(sdk.stuck(["starting"], rule=StuckRule(min_attempts=4))) == 1
    assert len(sdk.stuck(["fair"], rule=StuckRule(below=0.9))) == 1


def test_a_class_takes_as_many_queries_as_one_student(tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path / 'lms.db'}")
    queries = []
    event.listen(engine, "connect", lambda raw, _: raw.set_trace_callback(queries.append))
    with learntrace.connect(engine) as sdk:
        for student in range(40):
            answer(sdk, "a", "0" * 10, student)
        counts = []
        for size in (1, 40):
            queries.clear()
            assert len(sdk.stuck(range(size))) == size
            counts.append(len(queries))
    engine.dispose()
    assert counts[0] == counts[1] > 0


@pytest.mark.parametrize(
    ("kind", "name", "values"),
    [
        (MasteryRule, "threshold", [85, 0.99, 0, nan, "0.8", None, True]),
        (MasteryRule, "min_evidence", [0, 1, -1, inf]),
        (QuestionRule, "target", [70, -0.1]),
        (QuestionRule, "tolerance", [0]),
        (QuestionRule, "avoid_last", [21, -1, 2.0]),
        (QuestionRule, "new_question_share", [1.5]),
        (QuestionRule, "keep_practicing", ["no"]),
        (StuckRule, "min_attempts", [0]),
        (StuckRule, "below", [-1]),
    ],
)
def test_settings_are_checked_and_frozen(kind, name, values):
    for value in values:
        with pytest.raises(InvalidInputError, match=f"{name}: Input should be"):
            kind(**{name: value})
    with pytest.raises(FrozenInstanceError):
        setattr(kind(), name, values[0])
