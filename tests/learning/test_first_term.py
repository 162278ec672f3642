"""An install learns from its answers by itself, and what it has learnt is a function of the log."""

import json
import threading
from datetime import UTC, datetime, timedelta
from random import Random

import numpy as np
import pytest

import learntrace
import learntrace.testing
from benchmarks import first_term
from learntrace.engine.model_cache import starter
from learntrace.engine.tracer import Tracer
from learntrace.formats import read_history
from learntrace.types import events
from learntrace_training.evaluation.metrics import measure
from learntrace_training.evaluation.served import predict_as_served
from scripts.simulated import simulated_history
from tests.bundles import variant
from tests.support import cli, differences, drain, sql

START = datetime(2024, 1, 1, tzinfo=UTC)
CHANCES = {"easy": 0.92, "middling": 0.6, "hard": 0.2}


def class_of(students, seed=0):
    random = Random(seed)
    return [
        {
            "student_id": f"s{student}",
            "question_id": question,
            "score": float(random.random() < CHANCES[question]),
            "skills": ["a"],
            "event_id": question,
            "occurred_at": START + timedelta(minutes=minute),
        }
        for student in range(students)
        for minute, question in enumerate(random.sample(list(CHANCES), 3))
    ]


def chances(sdk, student="newcomer"):
    return {id_: one.probability for id_, one in sdk.predict(student, list(CHANCES)).items()}


def learnt_from(answers):
    with learntrace.testing.connect() as sdk:
        sdk.record_responses(answers)
        return pytest.approx(chances(sdk), abs=1e-5)


def test_difficulty_is_learnt_with_no_command(database_url):
    with learntrace.connect(database_url) as sdk:
        sdk.record_responses(class_of(200))
        assert chances(sdk) == pytest.approx(CHANCES, abs=0.09)
        assert sdk.predict("s0", ["hard"])["hard"].basis is learntrace.Basis.QUESTION
        assert len(set(chances(sdk.for_tenant("another")).values())) == 1


def test_a_worker_learns_too(on_kafka):
    with learntrace.connect() as sdk:
        sdk.record_responses(class_of(40))
    drain()
    with learntrace.connect() as sdk:
        assert chances(sdk) == learnt_from(class_of(40))


def test_repeats_corrections_and_erasures_leave_what_the_remaining_answers_teach(database_url):
    answers = class_of(20)
    with learntrace.connect(database_url) as sdk:
        for answer in Random(0).sample(answers * 2, 120):
            sdk.record_response(**answer)
        assert chances(sdk) == learnt_from(answers)
        sdk.regrade("s0", answers[0]["event_id"], score=0.25)
        sdk.retract("s1", answers[3]["event_id"])
        sdk.erase_student("s2")
        left = [answers[0] | {"score": 0.25}, *answers[1:3], *answers[4:6], *answers[9:]]
        assert chances(sdk) == learnt_from(left) != learnt_from(answers).expected
        assert differences(database_url) == []
        for student in range(20):
            sdk.erase_student(f"s{student}")
    totals = "SELECT sum(answers), sum(forecast_record) FROM learntrace_sums GROUP BY subject"
    assert set(sql(database_url, totals)) == {(0, 0)}


def test_no_state_depends_on_other_students():
    with learntrace.testing.connect() as alone, learntrace.testing.connect() as together:
        alone.record_responses(class_of(1))
        together.record_responses(class_of(50))
        assert alone.mastery("s0", at=START)["a"].probability == pytest.approx(
            together.mastery("s0", at=START)["a"].probability
        )


def test_one_student_who_hammers_a_question_counts_once():
    again = class_of(1)[0] | {"event_id": None, "occurred_at": START + timedelta(hours=1)}
    with learntrace.testing.connect() as sdk:
        sdk.record_responses([*class_of(20), *[again] * 200])
        assert chances(sdk) == learnt_from(class_of(20))


def test_a_trained_model_learns_only_its_new_questions_and_a_rollback_restores_all(sqlite_url):
    bundle = variant(question_skills={"easy": ["a"], "middling": ["a"]})
    with learntrace.connect(sqlite_url) as sdk, Tracer.open(sqlite_url) as tracer:
        sdk.record_responses(class_of(100))
        before = chances(sdk)
        tracer.models.activate("default", bundle)
        cli("refold", "--database", sqlite_url)
        trained = chances(sdk)
        assert trained["easy"] == trained["middling"]
        assert trained["hard"] == pytest.approx(CHANCES["hard"], abs=0.1)
        cli("models", "rollback", "--database", sqlite_url)
        assert chances(sdk) == pytest.approx(before, abs=1e-5)
    assert differences(sqlite_url) == []


@pytest.mark.parametrize("server", ["postgres", "mariadb", "mysql"])
def test_a_writer_does_not_wait_for_another_on_the_same_question(server, request):
    url = request.getfixturevalue(f"{server}_url")
    holding, done = threading.Event(), threading.Event()

    def answer(student):
        times = {"occurred_at": START, "recorded_at": START}
        about = {"student_id": student, "event_id": "e", "question_id": "popular", "score": 1.0}
        return [events.ResponseEvent(**about, **times)]

    def hold(_):
        holding.set()
        held.append(done.wait(4))

    with Tracer.open(url) as tracer:
        tracer.apply(answer("first"))
        held = []
        slow = threading.Thread(target=lambda: tracer.apply(answer("slow"), alongside=hold))
        slow.start()
        holding.wait(10)
        tracer.apply(answer("quick"))
        done.set()
        slow.join()
    assert held == [True]
    assert differences(url) == []


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE learntrace_sums SET score = score + 1 WHERE answers = 10",
        "DELETE FROM learntrace_sums",
        "UPDATE learntrace_responses SET tally = NULL WHERE student_id = 's3'",
    ],
)
def test_verify_finds_and_repairs_wrong_sums(sqlite_url, damage):
    with learntrace.connect(sqlite_url) as sdk:
        sdk.record_responses(class_of(10))
        sql(sqlite_url, damage)
        found = cli("verify", "--json", "--database", sqlite_url, status=1)
        assert json.loads(found.stdout)["wrong_sums"] > 0
        cli("verify", "--repair", "--database", sqlite_url)
        assert chances(sdk) == learnt_from(class_of(10))
    assert differences(sqlite_url) == []


def test_the_logged_prediction_and_the_offline_replay_are_what_was_served():
    rows = first_term.interleaved(simulated_history(8, 40, questions=15, skills=3))
    with learntrace.testing.connect() as sdk:
        served = first_term.as_installed(sdk, rows)
        logged = sdk.export_student("student-0")["responses"]
    own = served[(rows["student_id"] == "student-0").to_numpy()]
    assert [row["predicted"] for row in logged] == pytest.approx(own, abs=1e-5)
    np.testing.assert_allclose(predict_as_served(starter(), rows), served, atol=1e-4)


@pytest.mark.parametrize("name", ["dbe_kt22", "assist2009", "statics2011", "ednet"])
def test_it_beats_online_elo_on_real_students(shared, name):
    rows = first_term.replays(read_history(shared / "data" / f"{name}.train.csv.gz"))[-1]
    score = rows["score"].to_numpy()
    ours = measure(score, predict_as_served(starter(), rows))
    theirs = measure(score, first_term.elo(rows))
    assert ours["auc"] > theirs["auc"] and ours["log_loss"] < theirs["log_loss"]
    assert ours["ece"] < 0.025
