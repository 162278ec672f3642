"""A removal that arrives after later answers, as in a replay, leaves those whole."""

from datetime import UTC, datetime, timedelta

import pytest

import learntrace
from learntrace import Question
from learntrace.engine.tracer import Tracer
from learntrace.types.events import DeletionEvent, ErasureEvent
from tests.support import differences, sql

HOUR_AGO = datetime.now(UTC) - timedelta(hours=1)


@pytest.mark.parametrize(
    "removal",
    [
        ErasureEvent(student_id="ada", recorded_at=HOUR_AGO),
        DeletionEvent(event_id="d", recorded_at=HOUR_AGO),
    ],
    ids=["erasure", "deletion"],
)
def test_later_answers_keep_their_course_and_their_question(database_url, removal):
    with learntrace.connect(database_url) as sdk, Tracer.open(database_url) as tracer:
        sdk.register_questions([Question("a", ["add"]), Question("b", same_as="a")])
        sdk.record_response("ada", "b", correct=True, course="maths")
        tracer.apply([removal])
        assert sdk.mastery("ada")["add"].attempts == 1
    assert sql(database_url, "SELECT course FROM learntrace_enrolments") == [("maths",)]
    assert differences(database_url) == []
