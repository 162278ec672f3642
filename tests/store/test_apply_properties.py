"""Repeats, the order of arrival and the cuts between batches do not change the result."""

import itertools
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learntrace.engine.model_cache import starter
from learntrace.engine.refold import refold_stale
from learntrace.engine.tracer import Tracer
from learntrace.formats.frames import mastery_frames, response_frames
from learntrace.model.state import Answer, State
from learntrace.model.vocabulary import OVERALL
from learntrace.store import states
from learntrace.store.transaction import Mode
from learntrace.types import events

START = datetime(2024, 1, 1, tzinfo=UTC)
STUDENTS = ["ada", "bob"]
SKILLS = {"q0": ["a"], "q1": ["a", "b"], "q2": ["c"], "q3": []}
TENANTS = (f"tenant-{number}" for number in itertools.count())

hours = st.integers(0, 5).map(lambda hour: START + timedelta(hours=hour * 100))
scores = st.sampled_from([0.0, 0.5, 1.0])


@st.composite
def histories(draw):
    history = []
    for number in range(draw(st.integers(1, 14))):
        kind = draw(st.sampled_from(["response"] * 7 + ["regrade"] * 2 + ["retraction", "erasure"]))
        event = {"type": kind, "student_id": draw(st.sampled_from(STUDENTS))}
        if kind == "response":
            question = draw(st.sampled_from(list(SKILLS)))
            event |= {
                "event_id": f"e{number}",
                "question_id": question,
                "skills": draw(st.sampled_from([SKILLS[question], []])),
                "score": draw(scores),
                "occurred_at": draw(st.none() | hours),
                "recorded_at": draw(hours),
            }
        elif kind == "erasure":
            event["recorded_at"] = draw(hours) - timedelta(hours=250)
        else:
            later = START + timedelta(days=100, seconds=draw(st.integers(0, 999)) * 20 + number)
            event |= {"event_id": f"e{draw(st.integers(0, 8))}", "score": draw(scores)}
            event |= {"occurred_at": later, "recorded_at": later}
        history.append(event)
    if any(event["type"] == "erasure" for event in history):
        # An answer that is erased before it arrives tags nothing, so it may not be the only tagger.
        for event in history:
            event["skills"] = SKILLS.get(event.get("question_id"))
    return history


def expected_states(history):
    """The one rule, written out as plainly as it can be."""
    tags = {one["question_id"]: one["skills"] for one in history if one.get("skills")}
    found = {}
    for student in STUDENTS:
        own = [one for one in history if one["student_id"] == student]
        own.sort(key=lambda one: one["recorded_at"])
        cutoffs = [one["recorded_at"] for one in own if one["type"] == "erasure"]
        retracted = {one["event_id"] for one in own if one["type"] == "retraction"}
        regraded = {one["event_id"]: one["score"] for one in own if one["type"] == "regrade"}
        counted = []
        for one in own:
            if one["type"] != "response" or one["event_id"] in retracted:
                continue
            time = one["occurred_at"] and min(one["occurred_at"], one["recorded_at"])
            if not cutoffs or (time and time > max(cutoffs)):
                seconds = time and time.timestamp()
                question, score = one["question_id"], regraded.get(one["event_id"], one["score"])
                answer = Answer(question, tuple(tags.get(question, ())), score, seconds)
                counted.append((seconds or 0, one["recorded_at"], one["event_id"], answer))
        found[student] = state = State()
        starter().update([state], [[answer for *_, answer in sorted(counted)]])
    return found


def numbers(by_student):
    return {
        (student, skill, known.attempts, known.time): known.probability
        for student, state in by_student.items()
        for skill, known in state.skills.items()
    }


def test_any_delivery_gives_the_fold_of_the_log(database_url):
    @settings(max_examples=150 if database_url.startswith("sqlite") else 30)
    @given(histories(), st.data())
    def check(history, data):
        tenant = next(TENANTS)
        repeats = data.draw(st.lists(st.sampled_from(history), max_size=6))
        delivery = data.draw(st.permutations(history + repeats))
        while delivery:
            size = data.draw(st.integers(1, len(delivery)))
            tracer.apply([events.build(tenant=tenant, **one) for one in delivery[:size]])
            delivery = delivery[size:]
        list(refold_stale(tracer, tenant))

        expected = numbers(expected_states(history))
        with tracer.transaction(Mode.READ) as transaction:
            stored = states.read(transaction, tenant, STUDENTS)
        assert numbers({id_: one.state for id_, one in stored.items()}) == pytest.approx(
            expected, abs=1e-5
        )
        (mastery,) = mastery_frames(tracer, tenant)
        assert {
            (student, skill, attempts, time and time.timestamp()): probability
            for student, skill, probability, attempts, _, time, *_ in mastery.rows()
        } == pytest.approx(expected, abs=1e-5)

        (log,) = response_frames(tracer.database, tenant)
        from_log = {student: State() for student in STUDENTS}
        for student, question, score, skills, time, *_ in log.rows():
            answer = Answer(question, tuple(skills or [OVERALL]), score, time and time.timestamp())
            starter().update([from_log[student]], [[answer]])
        assert numbers(from_log) == pytest.approx(expected, abs=1e-5)

    with Tracer.open(database_url) as tracer:
        check()


def test_apply_counts_each_event_once(sqlite_url, caplog):
    def response(event_id, score=1.0, student="ada"):
        times = {"occurred_at": START, "recorded_at": START}
        return events.ResponseEvent(
            student_id=student, event_id=event_id, question_id="q", score=score, **times
        )

    with Tracer.open(sqlite_url) as tracer:
        tracer.apply([response("old"), events.ErasureEvent(student_id="bob", recorded_at=START)])
        conflict = response("old", score=0.0)
        applied = tracer.apply(
            [response("new"), response("new"), response("old"), conflict, response("x", 1.0, "bob")]
        )
    assert (applied.stored, applied.duplicates, applied.erased) == (1, 2, 1)
    assert applied.conflicts == [conflict]
    assert "reuse an event_id" in caplog.text
