"""A change near the end of a long log, or to one question, costs little and changes no result."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest

import learntrace
from learntrace import Question, Response
from learntrace.engine.refold import refold_stale
from learntrace.engine.tracer import Tracer
from learntrace.model.runtime import Model
from tests.support import count, differences, sql

START = datetime(2025, 1, 1, tzinfo=UTC)


def answer(number, student="ada", start=START):
    random = Random(number)
    question = random.randrange(40)
    return Response(
        *(student, f"q{question}"),
        correct=random.random() < 0.7,
        skills=[f"s{question % 4}"],
        event_id=f"e{number}",
        occurred_at=start + timedelta(hours=number),
    )


@pytest.fixture
def steps(monkeypatch):
    """How many answers each call of the model has taken."""
    taken, run_steps = [], Model.run_steps

    def counting(model, states, steps):
        taken.append(sum(steps.lengths))
        return run_steps(model, states, steps)

    monkeypatch.setattr(Model, "run_steps", counting)
    return taken


def test_late_answers_and_corrections_refold_only_the_end(database_url, steps):
    random, length = Random(1), 900
    with learntrace.connect(database_url) as sdk:
        sdk.record_responses(map(answer, range(length)))
        for round_ in range(12):
            target = length - random.randint(1, 100)
            steps.clear()
            match round_ % 3:
                case 0:
                    sdk.record_responses([answer(target - 0.5)])
                case 1:
                    sdk.regrade("ada", f"e{target}", score=0.5)
                case 2:
                    sdk.retract("ada", f"e{target}")
            assert sum(steps) < 240
            more = random.choice([1, 1, 30, 70])
            sdk.record_responses(map(answer, range(length, length := length + more)))
        assert differences(database_url) == []
        sdk.regrade("ada", "e5", score=0.5)
        sdk.regrade("ada", f"e{length - 1}", score=0.5)
        assert differences(database_url) == []
        assert count(database_url, "checkpoints") == 4
        sdk.erase_student("ada")
    assert count(database_url, "checkpoints") == 0


@pytest.mark.parametrize("seed", range(4))
def test_no_mix_of_changes_leaves_a_wrong_checkpoint(sqlite_url, seed):
    random, length = Random(seed), 300
    with learntrace.connect(sqlite_url) as sdk:
        sdk.record_responses(map(answer, range(length)))
        for _ in range(15):
            near = length - random.randint(1, 140)
            random.choice(
                [
                    lambda: sdk.register_questions([Question("q1", [f"s{random.randrange(9)}"])]),
                    lambda: sdk.regrade_question("q2", void=True),
                    lambda near=near: [sdk.retract("ada", f"e{near + n}") for n in range(3)],
                    lambda near=near: sdk.record_responses([answer(near + random.random())]),
                    lambda length=length: sdk.regrade("ada", f"e{length + 1}", score=0.25),
                ]
            )()
            more = random.choice([1, 40, 150])
            sdk.record_responses(map(answer, range(length, length := length + more)))
        assert differences(sqlite_url) == []


def test_a_checkpoint_from_before_an_older_releases_erasure_is_not_used(sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        sdk.record_responses(map(answer, range(500)))
        left = sql(sqlite_url, "SELECT slot, state FROM learntrace_checkpoints")
        for table in ("responses", "student_states", "mastery"):
            sql(sqlite_url, f"DELETE FROM learntrace_{table}")
        sdk.record_responses(map(answer, range(1000, 1260)))
        assert set(left) & set(sql(sqlite_url, "SELECT slot, state FROM learntrace_checkpoints"))
        sdk.regrade("ada", "e1200", score=0.5)
        assert sum(one.attempts for one in sdk.mastery("ada").values()) == 260


def test_the_latest_history_is_the_end_of_the_whole(sqlite_url, steps):
    with learntrace.connect(sqlite_url) as sdk:
        sdk.record_responses(map(answer, range(1000)))
        whole = sdk.history("ada")
        for last in (1, 50, 700, 5000):
            steps.clear()
            assert sdk.history("ada", last=last) == whole[-last:]
            assert last > 50 or sum(steps) <= last + 64
        assert sdk.history("ada", "s1", last=9) == [one for one in whole if one.skill == "s1"][-9:]
        with pytest.raises(learntrace.InvalidInputError, match="last"):
            sdk.history("ada", last=0)


def test_a_retag_touches_only_those_who_answered_the_question(database_url):
    versions = "SELECT student_id, version, tags_version FROM learntrace_student_states"
    with learntrace.connect(database_url) as sdk:
        for student, question in (("ada", "q1"), ("bob", "q2"), ("cy", "twin")):
            sdk.record_response(student, question, correct=True, skills=["old"])
        sdk.register_questions([Question("twin", same_as="q1")])
        with Tracer.open(database_url) as tracer:
            assert sum(refold_stale(tracer, "default")) == 1
            before = set(sql(database_url, versions))
            sdk.register_questions([Question("q1", ["new"])])
            assert [*sdk.mastery("cy"), *sdk.mastery("bob")] == ["new", "old"]
            assert [sum(refold_stale(tracer, "default")) for _ in range(2)] == [2, 0]
    assert [row[0] for row in before & set(sql(database_url, versions))] == ["bob"]


def test_a_refold_takes_recently_active_students_first(sqlite_url):
    now, stale = (
        datetime.now(UTC),
        "SELECT student_id FROM learntrace_student_states WHERE model_id = 'old'",
    )
    with learntrace.connect(sqlite_url) as sdk, Tracer.open(sqlite_url) as tracer:
        for student, days in (("ada", 100), ("bob", 5), ("cy", 0.5)):
            sdk.record_responses([answer(0, student, now - timedelta(days))])
        sql(sqlite_url, "UPDATE learntrace_student_states SET model_id = 'old'")
        left = [sorted(sql(sqlite_url, stale)) for _ in refold_stale(tracer, "default")]
    assert left == [[("ada",), ("bob",)], [("ada",)], []]


def test_long_logs_are_refolded_side_by_side_and_a_bounded_number_at_once(
    sqlite_url, steps, monkeypatch
):
    monkeypatch.setattr("learntrace.engine.fold.LONG_LOG", 50)
    monkeypatch.setattr("learntrace.store.log.ANSWERS_AT_ONCE", 600)
    lengths = {f"long-{n}": 100 + n for n in range(10)} | {"short": 3}
    with learntrace.connect(sqlite_url) as sdk, Tracer.open(sqlite_url) as tracer:
        sdk.record_responses(answer(n, id_) for id_ in lengths for n in range(lengths[id_]))
        sql(sqlite_url, "UPDATE learntrace_student_states SET model_id = 'old'")
        steps.clear()
        assert sum(refold_stale(tracer, "default")) == len(lengths)
        assert list(filter(None, steps)) == [3, 510, 535]
        assert sum(refold_stale(tracer, "default")) == 0
    assert differences(sqlite_url) == []


def test_a_batch_of_many_stale_students_leaves_most_of_their_refolds_for_later(
    database_url, steps, monkeypatch
):
    monkeypatch.setattr("learntrace.engine.fold.MOST_REFOLDED", 100)
    monkeypatch.setattr("learntrace.store.log.ANSWERS_AT_ONCE", 100)
    students = [f"s{number}" for number in range(12)]
    with learntrace.connect(database_url) as sdk, Tracer.open(database_url) as tracer:
        sdk.record_responses(answer(n, id_) for id_ in students for n in range(39))
        sql(database_url, "UPDATE learntrace_student_states SET model_id = 'old'")
        steps.clear()
        events = [answer(39, id_).to_event("default") for id_ in students]
        deferred = tracer.apply(events, finish=False).deferred
        assert (sum(steps), len(deferred)) == (3 * 40, 9)
        assert [len(sdk.history(id_)) for id_ in students] == [40] * 12
        tracer.refold_long(deferred)
        assert sum(refold_stale(tracer, "default")) == 0
    assert differences(database_url) == []
