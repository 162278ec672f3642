"""What must hold for any lesson."""

from random import Random

import pytest

from learntrace import Reason, Skill
from tests.tutoring.lessons import trained_on, work_through


def random_lesson(folder, random, eases):
    """Questions have up to three skills, and every skill has a question."""
    skills = random.sample("abcdef", random.randint(2, 6))
    bank = {
        f"{skill}{number}": (
            sorted({skill, *random.sample(skills, random.randint(0, 2))}),
            random.choice(eases),
        )
        for skill in skills
        for number in range(random.randint(1, 3))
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
        given = work_through(sdk, right=lambda turn: turn > 15 or random.random() < 0.5)
        assert given[-1].reason is Reason.ALL_MASTERED
        assert all(one.mastered for one in sdk.mastery("ada", list(needs)).values())


@pytest.mark.parametrize("seed", range(20))
def test_a_lesson_with_very_easy_questions_ends_and_tells_the_truth(tmp_path, seed):
    sdk, needs = random_lesson(tmp_path, Random(seed), [0, 1, 1.5])
    with sdk:
        last = work_through(sdk)[-1]
        mastery = sdk.mastery("ada", list(needs))
    lacking = tuple(sorted(skill for skill, one in mastery.items() if not one.mastered))
    assert last.reason is (Reason.TOO_EASY if lacking else Reason.ALL_MASTERED)
    assert not lacking or last.skills == lacking


@pytest.mark.parametrize("seed", range(10))
def test_nothing_is_asked_for_a_mastered_skill_or_ahead_of_its_prerequisites(tmp_path, seed):
    random = Random(seed)
    sdk, needs = random_lesson(tmp_path, random, [-1, 0, 0.5])
    with sdk:
        for _ in range(30):
            chosen = sdk.next_question("ada")
            if chosen.question_id is None:
                break
            mastery = sdk.mastery("ada", list(needs))
            latest = {change.skill: change.mastered for change in sdk.history("ada")}
            for skill in chosen.skills:
                assert not mastery[skill].mastered
                assert all(mastery[one].mastered or latest.get(one) for one in needs[skill])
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
        assert sdk.mastery("star")["a"].probability > sdk.mastery_rule.sure_from


@pytest.mark.parametrize("seed", range(3))
def test_easy_questions_alone_are_never_mastery(tmp_path, seed):
    random = Random(seed)
    bank = {f"q{number}": (["a"], random.uniform(0.8, 2)) for number in range(200)}
    with trained_on(tmp_path, bank) as sdk:
        sdk.record_responses({"student_id": "ada", "question_id": q, "correct": True} for q in bank)
        assert sdk.mastery("ada")["a"].probability > sdk.mastery_rule.sure_from
        assert not any(change.mastered for change in sdk.history("ada"))
