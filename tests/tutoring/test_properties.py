"""What must hold for any lesson."""

from itertools import count
from math import exp
from random import Random

import pytest

from learntrace import Reason, Skill
from tests.tutoring.lessons import register, sittings, trained_on, work_through


def random_lesson(folder, random, eases, most_questions=3):
    """Questions have up to three skills, and every skill has a question."""
    skills = random.sample("abcdef", random.randint(2, 6))
    bank = {
        f"{skill}{number}": (
            sorted({skill, *random.sample(skills, random.randint(0, 2))}),
            random.choice(eases),
        )
        for skill in skills
        for number in range(random.randint(1, most_questions))
    }
    needs = {s: random.sample(skills[:at], random.randint(0, at)) for at, s in enumerate(skills)}
    sdk = trained_on(folder, bank)
    sdk.register_skills(Skill(skill, prerequisites=needed) for skill, needed in needs.items())
    return sdk, needs


@pytest.mark.parametrize("seed", range(20))
def test_a_lesson_can_always_be_finished(tmp_path, seed):
    random = Random(seed)
    sdk, needs = random_lesson(tmp_path, random, [-1, 0, 0.5])
    with sdk:
        turns = count()
        *_, last = sittings(sdk, right=lambda _: next(turns) > 15 or random.random() < 0.5)
        assert last[-1].reason is Reason.ALL_MASTERED
        end = sdk.history("ada")[-1].occurred_at
        assert all(one.mastered for one in sdk.mastery("ada", list(needs), at=end).values())


@pytest.mark.parametrize("seed", range(12))
def test_every_sitting_ends_with_a_true_reason(sdk, seed):
    random = Random(seed)
    register(sdk, "ab", each=random.choice([1, 8, 300]))
    chance = random.choice([0, 0.3, 0.55, 0.7, 1])
    last = work_through(sdk, right=lambda _: random.random() < chance, most=62)[-1]
    lacking = {skill for skill, one in sdk.mastery("ada").items() if not one.mastered}
    stuck = {one.skill for one in sdk.stuck(["ada"])}
    expected = Reason.STUCK if stuck else Reason.COME_BACK if lacking else Reason.ALL_MASTERED
    assert (last.reason, set(last.skills)) == (expected, stuck or lacking or {"a", "b"})
    if lacking:
        assert sdk.next_question("ada", at=last.come_back_at).question_id


@pytest.mark.parametrize("seed", range(10))
def test_nothing_is_asked_for_a_mastered_skill_or_ahead_of_its_prerequisites(tmp_path, seed):
    random = Random(seed)
    sdk, needs = random_lesson(tmp_path, random, [-1, 0, 0.5], most_questions=40)
    with sdk:
        while (chosen := sdk.next_question("ada")).question_id:
            mastery = sdk.mastery("ada", list(needs))
            for skill in chosen.skills:
                assert not mastery[skill].mastered
                # One that looks good is let past once its questions have run out.
                assert all(
                    mastery[one].first_mastered_at or mastery[one].progress > 0
                    for one in needs[skill]
                )
            sdk.record_response("ada", chosen.question_id, correct=random.random() < 0.9)


@pytest.mark.parametrize("ease", [-6, -2, 0, 2])
def test_one_lucky_answer_is_never_mastery(tmp_path, ease):
    with trained_on(tmp_path, {"lucky": (["a"], ease), "other": (["b"], -3)}) as sdk:
        sdk.record_responses(
            [{"student_id": "star", "question_id": "other", "correct": True}] * 100
        )
        for student in ("newcomer", "star"):
            sdk.record_response(student, "lucky", correct=True)
            assert not sdk.mastery(student)["a"].mastered


def test_questions_picked_to_suit_a_weak_student_do_not_pass_them(tmp_path):
    bank = {f"q{number}": (["a"], number / 50 - 3) for number in range(301)}
    random, passed = Random(0), 0
    with trained_on(tmp_path, bank) as sdk:
        for student in range(40):  # each has even odds on a typical question
            while question := sdk.next_question(student).question_id:
                right = random.random() < 1 / (1 + exp(-bank[question][1]))
                sdk.record_response(student, question, correct=right)
            passed += sdk.mastery(student)["a"].mastered
    assert passed <= 4
