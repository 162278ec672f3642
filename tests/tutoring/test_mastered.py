"""What a teacher would and would not call mastery."""

from datetime import UTC, datetime, timedelta
from itertools import combinations
from random import Random

import pytest

import learntrace.testing
from benchmarks import verdicts
from learntrace import InvalidInputError, MasteryRule, Question
from learntrace.engine.tracer import Tracer
from tests.bundles import variant
from tests.support import sql
from tests.tutoring.lessons import DAY, LONG_AGO, answer, master, register

SECOND = timedelta(seconds=1)


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("25% right, 40 questions", 0.01),
        ("50% right, 40 questions", 0.1),
        ("the same, with `options=2`", 0.01),
        ("retries until right, 15 questions", 0.01),
        ("one question 20 times", 0),
        ("20 right, all hinted", 0),
        ("90% right", 7),
        ("20% right for 20 answers, then 95%", 12),
    ],
)
def test_simulated_learners_are_passed_rarely_by_luck_and_soon_by_skill(name, most):
    kind = verdicts.KINDS[name]
    learners = verdicts.learners_of(kind, 200 if most else 1, seed=0)
    assert verdicts.outcome(kind, verdicts.ours(learners, kind.options)) <= most


@pytest.mark.parametrize("answers", [2, 12])
def test_the_interval_holds_the_true_chance_four_times_in_five(answers):
    assert 0.77 <= verdicts.coverage(answers, 600, seed=0) <= 0.92


@pytest.mark.parametrize(
    ("pattern", "mastered"),
    [
        ("11111", False),
        ("111111", True),
        ("000111", False),
        ("1" * 20 + "0", True),  # sure enough to be allowed a slip
        ("1" * 50 + "0" * 4, False),
        ("1" * 50 + "0" * 10, False),
        ("0" * 15 + "111", False),
    ],
)
def test_which_runs_of_answers_are_mastery(sdk, pattern, mastered):
    answer(sdk, "a", pattern)
    assert sdk.mastery("ada")["a"].mastered is mastered
    assert sdk.history("ada")[-1].mastered is mastered


def test_misses_count_on_questions_that_were_just_answered_right(sdk):
    answer(sdk, "a", "1" * 50)
    for number in range(4):
        sdk.record_response("ada", f"a{number}", correct=False)
    assert not sdk.mastery("ada")["a"].mastered


def test_middling_scores_are_no_mastery(sdk):
    for number in range(30):
        sdk.record_response("ada", number, score=0.7, skills=["a"])
    assert not sdk.mastery("ada")["a"].mastered


def test_evidence_is_unaided_first_tries_less_the_chance_of_a_guess(sdk):
    answer(sdk, "a", "10")
    answer(sdk, "a", "1", hints=2)
    sdk.record_response("ada", "a1", correct=True)
    found = sdk.mastery("ada")["a"]
    assert (found.attempts, found.evidence) == (4, 2)
    sdk.register_questions([Question("a0", options=4), Question("a1", options=2)])
    assert sdk.mastery("ada")["a"].evidence == 1.25
    sdk.register_questions([Question("a0", options=0), Question("a1", text="Is it so?")])
    assert sdk.mastery("ada")["a"].evidence == 1.5
    assert sdk.questions()["a1"].options == 2


@pytest.mark.parametrize("options", [1, -2, 2.5, "4", True, 1001])
def test_options_are_checked(options):
    with pytest.raises(InvalidInputError, match="options"):
        Question("q", options=options)


def test_strength_elsewhere_does_not_carry_a_weak_skill(sdk):
    for student, right in enumerate(combinations(range(7), 2)):
        sdk.record_responses(
            {"student_id": student, "question_id": n, "correct": True, "skills": [n // 10]}
            for n in range(100)
        )
        answer(sdk, "weak", "".join(str(int(n in right)) for n in range(7)), student)
        found = sdk.mastery(student)["weak"]
        assert not found.mastered and found.probability <= 0.65


def test_a_skill_with_no_right_answer_looks_weak(sdk):
    answer(sdk, "other", "1110" * 10)
    answer(sdk, "a", "000")
    found = sdk.mastery("ada")["a"]
    assert found.probability < 0.5 and found.progress == 0


def test_a_misspelt_skill_is_unknown_and_borrows_nothing(sdk):
    register(sdk, ["fractions", "ratios"])
    answer(sdk, "fractions", "1" * 30)
    found = sdk.mastery("ada", ["fractions", "ratios", "fractoins"])
    assert [one.known for one in found.values()] == [True, True, False]
    assert found["fractoins"] == sdk.mastery("newcomer", ["fractoins"])["fractoins"]
    assert found["fractoins"].probability < min(0.7, found["ratios"].probability)


def test_years_take_the_verdict_but_not_its_date_or_the_skills_rank(sdk):
    register(sdk, ["untried"])
    answer(sdk, "a", "1" * 12, start=LONG_AGO)
    fresh = sdk.mastery("ada", at=LONG_AGO + DAY)["a"]
    assert fresh.mastered and fresh.first_mastered_at == LONG_AGO + timedelta(minutes=5)
    for years in (1, 4.6):
        later = sdk.mastery("ada", ["a", "untried"], at=LONG_AGO + 365 * years * DAY)
        assert not later["a"].mastered and later["a"].progress < 0.5
        assert later["untried"].probability < later["a"].probability < fresh.probability - 0.1
        assert later["a"].first_mastered_at == fresh.first_mastered_at


def test_spaced_successes_last_longer_than_crammed_ones(sdk):
    end = LONG_AGO + 35 * DAY
    answer(sdk, "a", "1" * 8, "crams", start=end)
    for number in range(8):
        answer(sdk, "a", "1", "spaces", start=LONG_AGO + 5 * number * DAY)
    now, later = (sdk.class_mastery(["crams", "spaces"], at=end + n * DAY) for n in (1, 30))
    assert now["spaces"]["a"].review_at - end > 4 * (now["crams"]["a"].review_at - end)
    assert [own["a"].mastered for own in later.values()] == [False, True]
    assert later["spaces"]["a"].probability > later["crams"]["a"].probability


def test_looking_ahead_reaches_every_read_and_looking_back_is_refused(sdk):
    master(sdk, "a")
    exam = datetime.now(UTC) + 90 * DAY
    assert sdk.due_for_review("ada") == {}
    assert sdk.due_for_review("ada", at=exam) == sdk.class_mastery(["ada"], at=exam)["ada"]
    sdk.register_questions([Question("new", ["a"])])
    now, then = (sdk.predict("ada", ["new"], at=at)["new"].probability for at in (None, exam))
    assert (
        then == pytest.approx(sdk.mastery("ada", at=exam)["a"].probability, abs=0.05) and then < now
    )
    for wrong in (LONG_AGO, datetime.now(), "soon"):
        with pytest.raises(InvalidInputError, match="at: "):
            sdk.mastery("ada", at=wrong)


def test_a_rule_of_ones_own_has_its_own_dates():
    with learntrace.testing.connect(mastery_rule=MasteryRule(threshold=0.85)) as sdk:
        answer(sdk, "a", "1" * 8, start=LONG_AGO)
        assert sdk.mastery("ada")["a"].first_mastered_at is None
        assert sdk.due_for_review("ada") == {}
        answer(sdk, "a", "1" * 12, start=LONG_AGO + timedelta(hours=1))
        first = next(one for one in sdk.history("ada") if one.mastered)
        assert sdk.due_for_review("ada")["a"].first_mastered_at == first.occurred_at


def practise_at_random(sdk, random, student):
    """Yields each answer, its time and the skill's mastery just before it."""
    at, chance = LONG_AGO, random.choice([0.3, 0.8, 0.95])
    for _ in range(40):
        at += random.choice([SECOND, 60 * SECOND, 60 * SECOND, DAY, 12 * DAY])
        skill, right = random.choice("aab"), random.random() < chance
        before = sdk.mastery(student, [skill], at=at)[skill]
        question, hints = f"{skill}{random.randrange(10)}", int(random.random() < 0.05)
        sdk.record_response(student, question, correct=right, hints=hints, occurred_at=at)
        yield skill, right, hints, at, before


@pytest.mark.parametrize("seed", range(12))
def test_every_figure_moves_with_the_answer_and_agrees_with_the_verdict(sdk, seed):
    register(sdk, "a")
    register(sdk, "b", options=4)
    sdk.register_questions(Question(f"new {skill}", [skill]) for skill in "ab")
    seen = []
    for skill, right, hints, at, before in practise_at_random(sdk, Random(seed), "ada"):
        now = sdk.mastery("ada", at=at)[skill]
        seen.append((now.mastered, pytest.approx(now.probability, abs=1e-5)))
        assert (now.probability > before.probability) == right
        assert (now.progress == 1) == now.mastered and 0 <= now.progress <= 1
        assert now.low <= now.probability <= now.high
        if not right:
            assert now.progress <= before.progress + 1e-6
        elif not hints:
            assert now.progress >= before.progress - 1e-6
        if now.mastered:
            lapsing = (sdk.mastery("ada", at=now.review_at + n * SECOND)[skill] for n in (-60, 60))
            assert [one.mastered for one in lapsing] == [True, False]
        asked = sdk.predict("ada", [f"new {skill}"], at=at)[f"new {skill}"]
        assert asked.probability == pytest.approx(now.probability, abs=0.07)
    assert [(one.mastered, one.after) for one in sdk.history("ada")] == seen


def test_sql_agrees_with_the_sdk_and_a_new_model_changes_no_verdict(database_url):
    def verdicts_at(at):
        found = sdk.class_mastery(range(8), at=at)
        return {(who, s) for who, own in found.items() for s, one in own.items() if one.mastered}

    def in_sql(at):
        query = (
            "SELECT student_id, skill FROM learntrace_mastery "
            "WHERE mastered AND (review_at IS NULL OR review_at > :at)"
        )
        return set(sql(database_url, query, at=at.isoformat(" ")[:19]))

    with learntrace.connect(database_url) as sdk:
        random = Random(0)
        for student in range(8):
            for skill in "abc":
                pattern = "".join(random.choices("01", [1, 15], k=12))
                answer(sdk, skill, pattern, student, LONG_AGO + random.randrange(9) * DAY)
        times = [LONG_AGO + days * DAY for days in (9, 11, 13, 900)]
        before = [*map(verdicts_at, times)]
        assert before[0] > before[1] > before[2] > before[3] == set()
        assert [*map(in_sql, times)] == before
        with Tracer.open(database_url) as tracer:
            tracer.models.activate("default", variant(shift=-2))
        assert [*map(verdicts_at, times)] == before
