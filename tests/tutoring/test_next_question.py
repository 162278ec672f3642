from datetime import UTC, datetime
from random import Random

import pytest

import learntrace
from learntrace import OVERALL, InvalidInputError, Question, QuestionRule, Reason, Skill
from tests.tutoring.lessons import (
    DAY,
    LONG_AGO,
    answer,
    master,
    register,
    sittings,
    trained_on,
    work_through,
)

GRADED = {f"q{number}": (["a"], number / 10 - 3) for number in range(61)}


def ask_and_miss(sdk, times, **options):
    asked = []
    for _ in range(times):
        asked.append(sdk.next_question("ada", **options))
        sdk.record_response("ada", asked[-1].question_id, correct=False)
    return asked


@pytest.mark.parametrize("target", [0.3, 0.7, 0.9])
def test_it_aims_at_the_target(tmp_path, target):
    with trained_on(tmp_path, GRADED) as sdk:
        chosen = sdk.next_question("ada", rule=QuestionRule(target=target))
        predicted = sdk.predict("ada", [chosen.question_id])[chosen.question_id]
    assert chosen.probability == pytest.approx(target, abs=0.05)
    assert chosen.probability == pytest.approx(predicted.probability)


def test_a_large_bank_is_sampled_and_still_hits_the_target(tmp_path):
    bank = {f"q{number}": (["a"], number / 500 - 3) for number in range(3000)}
    with trained_on(tmp_path, bank) as sdk:
        chosen = [sdk.next_question(student) for student in range(10)]
    assert all(abs(one.probability - 0.7) < 0.05 for one in chosen)
    assert len({one.question_id for one in chosen}) > 5


def test_it_is_repeatable_whatever_the_order_of_the_candidates(sdk):
    register(sdk, "abc", each=200)
    answer(sdk, "a", "101")
    ids = list(sdk.questions())
    orders = [None, ids, ids[::-1], Random(0).sample(ids, len(ids)) * 2]
    assert len({sdk.next_question("ada", order).question_id for order in orders}) == 1


def test_a_question_returns_only_when_the_others_have_been_asked(sdk):
    register(sdk, "a", each=6)
    asked = [
        one.question_id for one in ask_and_miss(sdk, 12, rule=QuestionRule(keep_practicing=True))
    ]
    assert len(set(asked)) == 6
    assert asked[:6] == asked[6:]


def test_repeats_can_be_allowed(tmp_path):
    with trained_on(tmp_path, {"fit": (["a"], -0.3), "hard": (["a"], -4)}) as sdk:
        sdk.record_response("ada", "fit", correct=True)
        tomorrow = datetime.now(UTC) + DAY
        assert sdk.next_question("ada", at=tomorrow).question_id == "hard"
        assert (
            sdk.next_question("ada", rule=QuestionRule(avoid_last=0), at=tomorrow).question_id
            == "fit"
        )


def test_a_question_that_the_model_has_not_seen_gets_its_share(tmp_path):
    with trained_on(tmp_path, GRADED) as sdk:
        sdk.register_questions([Question("fresh", ["a"])])
        chosen = [sdk.next_question(student) for student in range(150)]
        never = QuestionRule(new_question_share=0)
        assert "fresh" not in {sdk.next_question(one, rule=never).question_id for one in range(30)}
    fresh = [one for one in chosen if one.question_id == "fresh"]
    assert 15 <= len(fresh) <= 45
    assert {one.reason for one in fresh} == {Reason.NEW_QUESTION}


def test_a_skill_that_never_improves_does_not_crowd_out_the_others(tmp_path):
    bank = {f"{s}{n}": ([s], ease) for s, ease in (("a", 0.7), ("b", -1)) for n in range(40)}
    with trained_on(tmp_path, bank) as sdk:
        assert sdk.next_question("ada").skills == ("a",)
        answer(sdk, "a", "110" * 30)
        assert sdk.next_question("ada").skills == ("b",)


def test_mastered_skills_and_retired_questions_are_left_out(sdk):
    register(sdk, "ab", each=5)
    sdk.register_questions([Question("b0", retired=True)])
    master(sdk, "a")
    for candidates in (None, list(sdk.questions())):
        offered = sdk.next_questions("ada", candidates, count=10)
        assert {one.question_id for one in offered} == {"b1", "b2", "b3", "b4"}


def test_prerequisites_come_first(sdk):
    register(sdk, "ab")
    sdk.register_skills([Skill("a", name="Adding", prerequisites=["b"]), Skill("b", name="Basics")])
    given = work_through(sdk)
    skills = [one.skills[0] for one in given[:-1]]
    assert skills == sorted(skills, reverse=True)
    assert (given[0].reason, given[0].explanation) == ("new_skill", "Ready to start on Basics.")
    assert given[1].reason is Reason.CONFIRM
    assert (given[-1].reason, given[-1].skills) == (Reason.ALL_MASTERED, ("a", "b"))


def test_a_block_names_the_prerequisite_that_can_be_started(sdk):
    register(sdk, "abc")
    sdk.register_skills([Skill("c", prerequisites=["b"]), Skill("b", prerequisites=["a"])])
    for blocked in (sdk.next_question("ada", ["c0"]), sdk.next_question("ada", skills=["c"])):
        assert (blocked.question_id, blocked.probability) == (None, None)
        assert (blocked.reason, blocked.skills) == (Reason.BLOCKED, ("a",))
    assert sdk.next_questions("ada", ["c0"]) == []


def test_a_question_that_needs_a_locked_skill_waits_for_those_that_do_not(sdk):
    register(sdk, "a", each=2)
    sdk.register_questions([Question("both", ["a", "b"])])
    sdk.register_skills([Skill("b", prerequisites=["a"])])
    assert {one.question_id for one in ask_and_miss(sdk, 2)} == {"a0", "a1"}
    assert sdk.next_question("ada", ["both"]).question_id == "both"


def test_a_faded_prerequisite_is_reviewed_and_blocks_nothing(sdk):
    register(sdk, "ab")
    sdk.register_skills([Skill("b", prerequisites=["a"])])
    master(sdk, "a", start=LONG_AGO)
    assert sdk.next_question("ada", skills=["a"]).reason is Reason.REVIEW
    assert sdk.next_question("ada", skills=["b"]).reason is Reason.NEW_SKILL


def test_it_says_when_there_are_no_candidates(sdk):
    assert sdk.next_question("ada").reason is Reason.NO_CANDIDATES
    register(sdk, "a")
    assert sdk.next_question("ada", []).reason is Reason.NO_CANDIDATES
    assert sdk.next_question("ada", skills=[]).reason is Reason.NO_CANDIDATES
    sdk.register_skills([Skill("later")])
    for skill, reason in {"later": Reason.NO_CANDIDATES, "misspelt": Reason.UNKNOWN_SKILL}.items():
        last = work_through(sdk, skills=["a", skill])[-1]
        assert (last.reason, last.skills) == (reason, (skill,))


def test_cards_are_mastered_by_spaced_repeats_and_not_by_cramming(sdk):
    register(sdk, [f"card{number}-" for number in range(40)], each=1)
    *earlier, last = sittings(sdk)
    assert [len(sitting) for sitting in (*earlier, last)] == [41] * 6
    assert {sitting[-1].reason for sitting in earlier} == {Reason.COME_BACK}
    assert last[-1].reason is Reason.ALL_MASTERED


def test_a_student_who_keeps_failing_is_released_and_may_try_again_later(sdk):
    register(sdk, "ab", each=100)
    sdk.register_skills([Skill("b", prerequisites=["a"])])
    *asked, last = work_through(sdk, right=lambda _: False)
    assert (len(asked), last.reason, last.skills) == (12, Reason.STUCK, ("a",))
    assert sdk.next_question("ada", at=last.come_back_at).skills == ("a",)


@pytest.mark.parametrize(("pattern", "next_skill"), [("1110", ("b",)), ("1010", None)])
def test_a_prerequisite_whose_proof_must_wait_blocks_only_if_it_looks_weak(
    sdk, pattern, next_skill
):
    register(sdk, "ab", each=4)
    sdk.register_skills([Skill("b", prerequisites=["a"])])
    answer(sdk, "a", pattern)
    step = sdk.next_question("ada")
    assert (step.question_id and step.skills) == next_skill


def test_practice_can_go_on_after_mastery(sdk):
    register(sdk, "a")
    master(sdk, "a")
    extra = sdk.next_question("ada", rule=QuestionRule(keep_practicing=True))
    assert extra.question_id and extra.reason is Reason.EXTRA_PRACTICE


def test_untagged_questions_are_each_asked_and_each_learnt(sdk):
    french, maths = ([f"{topic}{n}" for n in range(size)] for topic, size in (("f", 9), ("m", 50)))
    assert sittings(sdk, candidates=french)[-1][-1].reason is Reason.ALL_MASTERED
    register(sdk, "a")
    at = sdk.history("ada")[-1].occurred_at + DAY
    *asked, last = work_through(sdk, candidates=[*sdk.questions(), *maths], at=at)
    assert {one.question_id for one in asked if one.skills == (OVERALL,)} == set(maths)
    assert (last.reason, last.skills) == (Reason.COME_BACK, (OVERALL,))


def test_the_top_few_differ_start_with_the_best_and_cover_the_skills(sdk):
    register(sdk, "abc", each=30)
    top = sdk.next_questions("ada", count=6)
    assert top[0] == sdk.next_question("ada")
    assert len({one.question_id for one in top}) == 6
    assert sorted(one.skills[0] for one in top) == list("aabbcc")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"candidates": "q1"}, "candidates"),
        ({"candidates": [None]}, "candidates"),
        ({"skills": "fractions"}, "skills"),
        ({"rule": {"target": 0.5}}, "QuestionRule"),
        ({"count": 0}, "count"),
        ({"count": 101}, "count"),
        ({"count": 2.5}, "count"),
    ],
)
def test_bad_arguments_are_named(sdk, arguments, named):
    with pytest.raises(InvalidInputError, match=named):
        sdk.next_questions("ada", **arguments)


def test_it_sees_answers_that_the_consumer_has_not_applied(on_kafka):
    with learntrace.connect() as sdk:
        assert {receipt.via for receipt in answer(sdk, "a", "1" * 20)} == {"kafka"}
        assert sdk.next_question("ada").reason is Reason.ALL_MASTERED
        assert len(sdk.history("ada")) == 20


def test_another_clients_change_to_the_catalog_counts_at_once(database_url):
    def offered():
        return {one.question_id for one in reader.next_questions("ada", count=9)}

    with learntrace.connect(database_url) as reader, learntrace.connect(database_url) as editor:
        editor.register_questions([Question("a", ["x"]), Question("b", ["x"], retired=True)])
        assert offered() == {"a"}
        editor.register_questions([Question("a", retired=True), Question("b", retired=False)])
        assert offered() == {"b"}
        editor.record_response("bob", "c", correct=True, skills=["x"])
        assert offered() == {"b", "c"}
        editor.regrade_question("b", void=True)
        assert offered() == {"c"}


def test_many_candidates_are_kept_to_and_may_be_unknown(sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        sdk.register_questions(Question(n, ["x"], retired=n > 1) for n in range(3000))
        for kept in ("0", "1"):
            found = sdk.next_questions("ada", [kept, "unknown", *range(2, 3000)])
            assert {one.question_id for one in found} == {kept, "unknown"}
