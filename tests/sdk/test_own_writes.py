"""A client's reads while no consumer is running."""

import pytest

import learntrace
from learntrace import Response
from learntrace_training.data.simulation import simulate
from tests.support import count, differences, drain


def probabilities(mastery):
    return {
        (student, skill, one.attempts): one.probability
        for student, skills in mastery.items()
        for skill, one in skills.items()
    }


@pytest.mark.parametrize("max_unapplied", [1000, 7])
def test_reads_before_the_consumer_equal_reads_after_it(on_kafka, postgres_url, max_unapplied):
    responses = [Response(**one._asdict()) for one in simulate(12, 8)]
    students = sorted({response.student_id for response in responses})
    with learntrace.connect(max_unapplied=max_unapplied) as sdk:
        receipts = sdk.record_responses(responses)
        sdk.retract(responses[0].student_id, receipts[0].event_id)
        sdk.regrade(responses[9].student_id, receipts[9].event_id, score=0.5)
        assert {receipt.via for receipt in receipts} == {"kafka"}
        assert count(postgres_url, "responses") == 0
        early = probabilities({student: sdk.mastery(student) for student in students})
        drain()
        late = probabilities(sdk.class_mastery(students))
    with learntrace.connect() as other:
        assert early == pytest.approx(late, abs=1e-5)
        assert late == pytest.approx(probabilities(other.class_mastery(students)), abs=1e-5)
    assert count(postgres_url, "responses") == len(responses)
    assert differences(postgres_url) == []


def test_skills_given_for_one_student_count_in_reads_of_another(on_kafka):
    with learntrace.connect() as sdk:
        sdk.record_response("bob", "q2", correct=True, skills=["fractions"])
        sdk.record_response("ada", "q2", correct=True)
        assert sdk.mastery("ada").keys() == {"fractions"}
        assert sdk.predict("ada", ["q2"])["q2"].basis == learntrace.Basis.SKILL


def test_waiting_makes_an_answer_visible_to_others_without_a_consumer(on_kafka, postgres_url):
    with learntrace.connect() as sdk, learntrace.connect() as other:
        sdk.record_response("ada", "q1", correct=True, skills=["fractions"])
        assert other.mastery("ada") == {}
        assert sdk.record_response("ada", "q1", correct=True, wait=True).via == "kafka"
        assert other.mastery("ada")["fractions"].attempts == 2
        drain()
        assert sdk.mastery("ada")["fractions"].attempts == count(postgres_url, "responses") == 2
