"""What the client promises, on every deployment."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import pytest

import learntrace
from learntrace import Basis, Question, Response, Skill
from learntrace.engine.tracer import Tracer
from tests.bundles import variant
from tests.support import count, differences, eventually, sql

MONDAY = datetime(2024, 3, 4, 9, tzinfo=UTC)


def minute(number):
    return MONDAY + timedelta(minutes=number)


def answer(sdk, student, scores, skills=("fractions",)):
    for number, score in scores.items() if isinstance(scores, dict) else enumerate(scores):
        sdk.record_response(
            student,
            f"q{number}",
            score=score,
            skills=skills,
            occurred_at=minute(number),
            event_id=f"attempt-{number}",
        )


def summary(sdk, student):
    return {
        skill: (pytest.approx(one.probability, abs=1e-5), one.attempts, one.last_practiced)
        for skill, one in sdk.mastery(student).items()
    }


def exact(sdk, student):
    return {
        skill: (one.probability, one.attempts, one.last_practiced)
        for skill, one in sdk.mastery(student).items()
    }


def test_each_answer_shows_in_the_next_read_and_moves_mastery_its_way(sdk):
    last = sdk.mastery("ada", ["fractions"])["fractions"]
    assert (last.attempts, last.mastered, last.last_practiced) == (0, False, None)
    for number, correct in enumerate([True, True, False, True, False, False], 1):
        sdk.record_response("ada", f"q{number}", correct=correct, skills=["fractions"])
        now = sdk.mastery("ada")["fractions"]
        assert now.attempts == number
        assert (now.probability > last.probability) == correct
        last = now


def test_the_log_keeps_the_response_and_the_prediction_made_before_it(sdk, deployment):
    sdk.record_response("ada", "q1", correct=True, skills=["fractions"], wait=True)
    before = sdk.predict("ada", ["q1"])["q1"]
    in_delhi = datetime.now(timezone(timedelta(hours=5, minutes=30)))
    details = {"duration_s": 12.5, "hints": 2, "context": {"quiz": "é'\"\\"}, "event_id": 7}
    receipt = sdk.record_response(
        "ada", "q1", score=0.25, occurred_at=in_delhi, wait=True, **details
    )

    other_process = deployment.connect()
    logged = other_process.export_student("ada")["responses"][-1]
    assert receipt.event_id == logged["event_id"] == "7"
    assert datetime.fromisoformat(logged["occurred_at"]) == in_delhi
    assert (logged["score"], logged["duration_s"], logged["hints"]) == (0.25, 12.5, 2)
    assert logged["context"] == details["context"]
    assert logged["predicted"] == pytest.approx(before.probability, abs=1e-3)
    assert (logged["model_id"], logged["live"]) == (before.model, True)
    ((probability, attempts),) = sql(
        deployment.url, "SELECT probability, attempts FROM learntrace_mastery"
    )
    assert attempts == other_process.mastery("ada")["fractions"].attempts == 2
    assert probability == pytest.approx(sdk.mastery("ada")["fractions"].probability, abs=1e-3)


def test_an_event_id_counts_once_for_each_student(sdk):
    answer(sdk, "ada", [1, 0])
    once = summary(sdk, "ada")
    answer(sdk, "ada", [1, 0])
    sdk.record_response("ada", "other", score=0.5, skills=["decimals"], event_id="attempt-0")
    answer(sdk, "bob", [1, 0])
    assert exact(sdk, "ada") == once == exact(sdk, "bob")


def test_a_late_answer_takes_its_place_and_is_not_counted_as_live(sdk, deployment):
    answer(sdk, "ada", [0, 1, 1, 0])
    answer(sdk, "bob", {0: 0, 2: 1, 3: 0})
    eventually(lambda: count(deployment.url, "responses") == 7)
    before = sdk.export_student("bob")["responses"]
    answer(sdk, "bob", {1: 1})
    assert exact(sdk, "bob") == summary(sdk, "ada")
    *kept, late = sdk.export_student("bob")["responses"]
    assert [row | {"tally": ""} for row in kept] == [row | {"tally": ""} for row in before]
    assert [row["live"] for row in (*kept, late)] == [True, True, True, False]


def test_answers_that_share_a_time_keep_the_order_of_the_call(sdk):
    scores = [1, 1, 1, 0, 0, 0]
    for student, event_ids in (("ada", "abcdef"), ("bob", "fedcba")):
        sdk.record_responses(
            Response(student, "q", score=score, occurred_at=MONDAY, event_id=event_id)
            for score, event_id in zip(scores, event_ids, strict=True)
        )
    assert exact(sdk, "bob") == summary(sdk, "ada")


def test_corrections_give_the_state_of_a_log_that_was_right_all_along(sdk):
    answer(sdk, "ada", {0: 1, 2: 0.5, 3: 1})

    answer(sdk, "after", [1, 0, 0, 1])
    for student in ("after", "before"):
        sdk.retract(student, "attempt-1")
        sdk.regrade(student, "attempt-1", correct=True)
        sdk.regrade(student, "attempt-2", score=1.0)
        sdk.regrade(student, "attempt-2", score=0.5)
    answer(sdk, "before", [1, 0, 0, 1])

    assert exact(sdk, "after") == summary(sdk, "ada") == exact(sdk, "before")


def test_ids_are_opaque_text(sdk):
    students = ["ada", "Ada", "ada ", "adá", "7", "007", "'; --", "%s", "😀" * 255, '\\"\t']
    for attempts, student in enumerate(students, 1):
        sdk.record_responses(
            [Response(student, student, correct=True, skills=[student])] * attempts, wait=True
        )
    for attempts, (student, mastery) in enumerate(sdk.class_mastery(students).items(), 1):
        assert {skill: one.attempts for skill, one in mastery.items()} == {student: attempts}
    assert sdk.mastery(7).keys() == {"7"}


def test_the_longest_ids_fit_together(deployment):
    def longest(length):
        return "".join(chr(random.Random(i).randrange(0x10000, 0x1FFFF)) for i in range(length))

    sdk = deployment.connect(tenant=longest(64))
    id_ = longest(255)
    sdk.record_response(id_, longest(512), correct=True, skills=[id_], event_id=id_, wait=True)
    assert sdk.mastery(id_)[id_].attempts == 1


def test_a_student_with_hundreds_of_skills_keeps_them_all(sdk, deployment):
    for _ in range(2):
        responses = [
            Response("ada", number, correct=True, skills=[number]) for number in range(400)
        ]
        sdk.record_responses(responses, wait=True)
    assert [one.attempts for one in sdk.mastery("ada").values()] == [2] * 400
    assert differences(deployment.url) == []


def test_tenants_share_nothing(sdk):
    other = sdk.for_tenant("other")
    sdk.record_response("ada", "q1", correct=True, skills=["fractions"], event_id="e")
    other.record_response("ada", "q1", correct=False, skills=["verbs"], event_id="e")
    assert sdk.mastery("ada").keys() == {"fractions"}
    assert other.mastery("ada").keys() == {"verbs"}
    assert sdk.for_tenant("third").mastery("ada") == {}


def test_the_catalogs_skills_win_and_retagging_reaches_past_answers(sdk, deployment):
    sdk.register_questions([Question("q0", ["fractions"], text="1/2 + 1/4?")])
    answer(sdk, "ada", [1], skills=["ignored"])
    answer(sdk, "ada", {1: 0}, skills=None)
    assert sdk.mastery("ada").keys() == {"fractions", learntrace.OVERALL}

    sdk.record_response("bob", "q1", correct=True, skills=["ratios"], wait=True)
    assert sdk.mastery("ada").keys() == {"fractions", "ratios"}

    sdk.register_questions([{"question_id": "q0", "skills": ["ratios"]}])
    assert sdk.mastery("ada")["ratios"].attempts == 2
    assert sdk.questions()["q0"] == Question("q0", ["ratios"], text="1/2 + 1/4?", retired=False)
    sdk.record_response("ada", "q0", correct=True, wait=True)
    assert sql(
        deployment.url, "SELECT skill, attempts FROM learntrace_mastery WHERE student_id = 'ada'"
    ) == [("ratios", 3)]


def test_a_cycle_of_prerequisites_is_refused_and_named(sdk):
    sdk.register_skills(
        [Skill("b", name="B", prerequisites=["a"]), Skill("c", prerequisites=["b"])]
    )
    with pytest.raises(learntrace.InvalidInputError) as raised:
        sdk.register_skills([Skill("d"), Skill("a", prerequisites=["c"])])
    assert all(step in str(raised.value) for step in ("'c' needs 'b'", "'a' needs 'c'"))
    sdk.register_skills([Skill("b", prerequisites=[])])
    assert sdk.skills().keys() == {"b", "c"}
    assert sdk.skills()["b"] == Skill("b", name="B", prerequisites=[])


def test_a_running_client_follows_activation_and_rollback(sdk, deployment):
    answer(sdk, "ada", [1, 0, 1])
    with_starter = summary(sdk, "ada")
    starter = sdk.predict("ada", ["q0"])["q0"]
    # Random bytes do not compress, so this is larger than MySQL's packet limit.
    large = {"padding": random.Random(0).randbytes(17 << 20)} if "mysql" in deployment.url else {}

    with Tracer.open(deployment.url) as tracer:
        bundle = variant(question_skills={"q0": ["fractions"], "new": ["ratios"]}, extras=large)
        model_id = tracer.models.activate("default", bundle)
        assert sdk.predict("ada", ["q0"])["q0"].model == model_id != starter.model
        answer(sdk, "bob", [1, 0, 1])
        assert exact(sdk, "ada") == summary(sdk, "bob") != with_starter
        assert sdk.for_tenant("other").predict("ada", ["q0"])["q0"].model == starter.model

        sdk.record_response("cy", "new", correct=True, wait=True)
        assert sdk.mastery("cy").keys() == {"ratios"}  # the skills that the model learnt

        assert tracer.models.rollback("default") == starter.model
        assert exact(sdk, "ada") == with_starter
    assert differences(deployment.url) == []


def test_the_basis_says_what_a_prediction_rests_on(sdk, deployment):
    with Tracer.open(deployment.url) as tracer:
        tracer.models.activate("default", variant(question_skills={"known": ["fractions"]}))
    sdk.record_response("ada", "tagged", correct=True, skills=["verbs"])

    def bases(student):
        return [one.basis for one in sdk.predict(student, ["known", "tagged", "unknown"]).values()]

    assert bases("ada") == [Basis.QUESTION, Basis.SKILL, Basis.STUDENT]
    assert bases("nobody") == [Basis.NEW_STUDENT, Basis.PRIOR, Basis.PRIOR]
    assert sdk.predict("ada", []) == {}


def test_clients_and_threads_on_one_student_lose_and_double_nothing(deployment):
    clients = [deployment.connect() for _ in range(2)]

    def work(number):
        for attempt in range(10):
            for event_id in (f"{number}-{attempt}", f"shared-{attempt}"):
                clients[number % 2].record_response(
                    "ada", f"q{attempt}", correct=True, skills=["s"], event_id=event_id, wait=True
                )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert clients[0].mastery("ada")["s"].attempts == count(deployment.url, "responses") == 50
    assert differences(deployment.url) == []


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_client_that_was_used_before_a_fork_works_on_both_sides(sdk, deployment):
    via = sdk.record_response("ada", "q", correct=True, wait=True).via
    children = []
    for _ in range(3):
        if not (pid := os.fork()):
            status = 1
            try:
                receipts = [sdk.record_response("ada", "q", correct=True, wait=True) for _ in "12"]
                status = int({receipt.via for receipt in receipts} != {via})
            finally:
                os._exit(status)
        children.append(pid)
    assert sdk.record_response("ada", "q", correct=True, wait=True).via == via
    assert [os.waitpid(pid, 0)[1] for pid in children] == [0, 0, 0]
    assert sdk.mastery("ada")[learntrace.OVERALL].attempts == 8
    assert differences(deployment.url) == []


def test_erasure_removes_the_past_and_admits_the_future(sdk, deployment):
    answer(sdk, "ada", [1, 0])
    sdk.retract("ada", "attempt-0")
    sdk.erase_student("ada")
    answer(sdk, "ada", [1, 0])
    assert sdk.mastery("ada") == {}
    assert not any(rows for name, rows in sdk.export_student("ada").items() if name != "student_id")
    sdk.record_response("ada", "q0", correct=True, skills=["fractions"], event_id="a new attempt")
    assert sdk.mastery("ada")["fractions"].attempts == 1
