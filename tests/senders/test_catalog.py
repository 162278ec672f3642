"""Skills that come with answers, and questions that go by several ids."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import learntrace
import learntrace.testing
from learntrace import Question, Response
from tests.formats.support import utc
from tests.senders.support import answers
from tests.support import differences, drain


def attempts(sdk, student):
    return {skill: one.attempts for skill, one in sdk.mastery(student).items()}


def test_a_question_has_every_skill_that_its_answers_name_until_it_is_registered(database_url):
    with learntrace.connect(database_url) as sdk:
        sdk.record_response("ada", "q", correct=True, skills=["ratio"])
        sdk.record_response("bob", "q", correct=True, skills=["area"])
        sdk.record_response("bob", "q", correct=True)
        assert attempts(sdk, "ada") == {"area": 1, "ratio": 1}
        assert attempts(sdk, "bob") == {"area": 2, "ratio": 2}
        sdk.register_questions([Question("q", ["ratio"])])
        sdk.record_response("ada", "q", correct=True, skills=["units"])
        assert attempts(sdk, "ada") == {"ratio": 2}
    assert differences(database_url) == []


def test_a_client_reads_the_skills_that_are_still_in_kafka(on_kafka, postgres_url):
    with learntrace.connect() as sdk:
        sdk.record_response("ada", "q", correct=True, skills=["ratio"])
        sdk.record_response("bob", "q", correct=True, skills=["area"])
        before = attempts(sdk, "ada")
        drain()
        assert before == attempts(sdk, "ada") == {"area": 1, "ratio": 1}
    assert differences(postgres_url) == []


TAGGED = st.tuples(
    st.sampled_from(["ada", "bob"]),
    st.sampled_from(["q1", "q2", "q2-again"]),
    st.booleans(),
    st.lists(st.sampled_from("abc"), max_size=2, unique=True),
)


@settings(max_examples=25)
@given(st.lists(TAGGED, min_size=2, max_size=8), st.randoms())
def test_neither_order_nor_batches_change_the_skills(rows, random):
    responses = [
        Response(student, question, correct=right, skills=skills, occurred_at=utc(2024, 3, 1, hour))
        for hour, (student, question, right, skills) in enumerate(rows)
    ]
    named = {"q2": set()}
    for _, question, _, skills in rows:
        named.setdefault(question[:2], set()).update(skills)

    def outcome(sdk, batches):
        sdk.register_questions([Question("q2-again", same_as="q2")])
        for batch in batches:
            sdk.record_responses(batch)
        assert {id_: set(one.skills) for id_, one in sdk.questions().items()} == named
        return {
            (student, skill): one.probability
            for student in ("ada", "bob")
            for skill, one in sdk.mastery(student, at=utc(2024, 3, 2)).items()
        }

    shuffled = random.sample(responses, len(rows))
    cuts = [0, *sorted(random.choices(range(len(rows)), k=4)), None]
    with learntrace.testing.connect() as sdk:
        at_once = outcome(sdk, [responses])
        apart = outcome(sdk.for_tenant("apart"), [shuffled[a:b] for a, b in pairwise(cuts)])
    assert apart == pytest.approx(at_once, abs=1e-4)


def test_another_id_shares_the_skills_the_report_and_the_key(database_url):
    with learntrace.connect(database_url) as sdk:
        sdk.record_response("ada", "v1", correct=False, skills=["area"], choice="B")
        sdk.record_response("bob", "v2", correct=False, skills=["ratio"], choice="B")
        sdk.record_response("cy", "v3", correct=True, choice="A")
        # The last would close a circle.
        for other, same in (("v3", "v2"), ("v2", "v1"), ("v1", "v3")):
            sdk.register_questions([Question(other, same_as=same)])
        assert {id_: one.skills for id_, one in sdk.questions().items()} == {
            "v1": ("area", "ratio")
        }
        for student in ("ada", "bob", "cy"):
            assert attempts(sdk, student) == {"area": 1, "ratio": 1}
        assert {id_: one.answers for id_, one in sdk.question_report().items()} == {"v1": 3}
        forecast = sdk.predict("ada", ["v1", "v3"])
        assert forecast["v1"].probability == pytest.approx(forecast["v3"].probability, abs=1e-5)
        sdk.regrade_question("v3", key="B")
    assert answers(database_url, "question_id, score") == [("v1", 1), ("v1", 1), ("v1", 0)]
    assert differences(database_url) == []


@pytest.mark.parametrize("goal", ["learn", "assess"])
def test_a_lesson_knows_what_was_just_asked_under_another_id(sdk, goal):
    sdk.register_questions(Question(f"old-{n}", ["area"]) for n in range(4))
    sdk.register_questions(Question(f"new-{n}", same_as=f"old-{n}") for n in range(4))
    candidates, asked = [f"new-{n}" for n in range(4)], []
    for _ in candidates:
        step = sdk.next_question("ada", candidates, rule=learntrace.QuestionRule(goal=goal))
        sdk.record_response("ada", step.question_id, correct=len(asked) % 2 == 0)
        asked.append(step.question_id)
    assert sorted(asked) == candidates
