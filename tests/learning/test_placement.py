"""Placement asks what tells the most, varies between students, and ends."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

import learntrace
import learntrace.testing
from learntrace import Question, QuestionRule, Reason, Skill
from learntrace_training.data.history import is_one_exam, reordered
from scripts.simulated import simulated_history

ASSESS = QuestionRule(goal="assess")
# A third of the questions tell nothing: everyone has the same chance.
SLOPES = {f"q{number}": 1.5 * bool(number % 3) for number in range(90)}


def answer(random, student, ability, question):
    return {
        "student_id": student,
        "question_id": question,
        "correct": bool(random.logistic() < SLOPES[question] * ability),
    }


def placed(sdk, student, ability, rule=ASSESS, **options):
    random, asked = np.random.default_rng(0), []
    while (next_ := sdk.next_question(student, rule=rule, **options)).question_id:
        assert next_.reason is Reason.ASSESS
        asked.append(next_.question_id)
        sdk.record_response(**answer(random, student, ability, next_.question_id))
    return asked, next_.reason


@pytest.fixture(scope="module")
def sdk():
    random = np.random.default_rng(0)
    with learntrace.testing.connect() as sdk:
        sdk.register_questions(Question(id_, [at % 5]) for at, id_ in enumerate(SLOPES))
        sdk.record_responses(
            answer(random, student, ability, str(question))
            for student, ability in enumerate(random.normal(size=200))
            for question in random.permutation(list(SLOPES))
        )
        yield sdk


@pytest.mark.parametrize("ability", [-9, 0, 9])
def test_it_asks_telling_questions_on_every_skill_once_and_ends_sure(sdk, ability):
    asked, reason = placed(sdk, f"at {ability}", ability)
    assert reason is Reason.PLACED
    assert 8 <= len(asked) == len(set(asked)) <= 45
    assert sum(not SLOPES[one] for one in asked) <= 0.1 * len(asked)
    assert len(sdk.mastery(f"at {ability}")) == 5


def test_a_wider_margin_ends_sooner_and_too_few_questions_are_not_called_sure(sdk):
    quick, _ = placed(sdk, "quick", 0, QuestionRule(goal="assess", margin=0.12))
    assert len(quick) < len(placed(sdk, "thorough", 0)[0]) / 2
    asked, reason = placed(sdk, "few", 0, candidates=["q1", "q2"])
    assert (sorted(asked), reason) == (["q1", "q2"], Reason.NO_CANDIDATES)
    assert sdk.next_question("x", skills=["typo"], rule=ASSESS).reason is Reason.UNKNOWN_SKILL
    assert sdk.next_question("x", [], rule=ASSESS).reason is Reason.NO_CANDIDATES
    assert sdk.next_question("x", skills=[2], rule=ASSESS).skills == ("2",)


def test_students_get_different_questions_and_one_student_the_same(sdk):
    sets = [sdk.next_questions(f"new {number}", rule=ASSESS) for number in range(60)]
    asked = Counter(one.question_id for own in sets for one in own)
    assert len(asked) > 30 and max(asked.values()) < 30
    assert sdk.next_question("new 0", rule=ASSESS) == sets[0][0]


def test_it_starts_where_prerequisites_meet_and_is_not_locked_by_them():
    with learntrace.testing.connect() as sdk:
        skills = ["hub", *(f"leaf {n}" for n in range(4)), *(f"lone {n}" for n in range(3))]
        sdk.register_questions(Question(skill, [skill]) for skill in skills)
        sdk.register_skills(Skill(f"leaf {n}", prerequisites=["hub"]) for n in range(4))
        firsts = Counter(sdk.next_question(n, rule=ASSESS).question_id[:4] for n in range(200))
    assert firsts["hub"] > firsts["leaf"] / 4 > firsts["lone"] / 3


def test_only_an_exam_is_reordered_for_training():
    course = simulated_history(20, 30, questions=30)
    exam = course.with_columns(question_id=pl.int_range(30).over("student_id").cast(pl.String))
    assert not is_one_exam(course) and not is_one_exam(exam)
    exam = exam.with_columns(
        occurred_at=pl.col("occurred_at").min() + pl.duration(seconds=pl.int_range(pl.len()))
    )
    assert is_one_exam(exam)
    mixed, answers = reordered(exam, 0), ["student_id", "question_id", "score"]
    assert mixed["occurred_at"].equals(exam["occurred_at"])
    assert mixed.select(answers).rows() != exam.select(answers).rows()
    assert sorted(mixed.select(answers).rows()) == sorted(exam.select(answers).rows())
