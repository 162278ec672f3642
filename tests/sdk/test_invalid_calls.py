import math
import subprocess
import sys
import uuid
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import pytest

import learntrace
from learntrace import InvalidInputError, Response
from tests.support import count

VALID = {"student_id": "ada", "question_id": "q1", "correct": True}


def nested(levels):
    return {"a": nested(levels - 1)} if levels else 1


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("student_id", id_) for id_ in ("", "x" * 256, None, 1.5, True, b"a", "a\0", "\ud800")),
        *(("question_id", id_) for id_ in ("", "x" * 513, None)),
        *(("event_id", id_) for id_ in ("", "x" * 256)),
        *(("correct", value) for value in ("false", "true", 2, 0.5, None, [], math.nan)),
        *(("score", value) for value in (-0.1, 1.1, math.nan, math.inf, "1", True)),
        ("occurred_at", datetime(2024, 1, 1)),
        ("occurred_at", datetime.now(UTC) + timedelta(days=2)),
        ("occurred_at", datetime.min.replace(tzinfo=UTC)),
        ("occurred_at", 1_700_000_000),
        ("occurred_at", "1700000000"),
        *(("skills", value) for value in ("fractions", [""], [None], list(map(str, range(17))))),
        *(("duration_s", value) for value in (-1, math.nan, "3")),
        *(("hints", value) for value in (-1, 1.5, 10**12)),
        *(
            ("context", value)
            for value in ([], {"a": "x" * 5000}, {"a": math.nan}, {"a": object()})
        ),
        *(("context", value) for value in (nested(9), nested(900), {"a": "\ud800"}, {1: 2})),
    ],
    ids=lambda value: ascii(value)[:20] if not isinstance(value, dict | datetime) else "",
)
def test_an_invalid_call_names_the_field_and_records_nothing(embedded, sqlite_url, field, value):
    call = VALID | ({"correct": None} if field == "score" else {}) | {field: value}
    with pytest.raises(InvalidInputError, match=field):
        embedded.record_response(**call)
    with pytest.raises(InvalidInputError, match=rf"responses\[1\].*{field}"):
        embedded.record_responses([VALID, call])
    assert count(sqlite_url, "responses") == 0


def test_both_outcomes_at_once_are_refused():
    with pytest.raises(InvalidInputError, match="correct, score"):
        Response("ada", "q1", correct=True, score=1.0)


def test_a_misspelt_field_is_refused():
    with pytest.raises(InvalidInputError, match="skill"):
        Response("ada", "q1", correct=True, skill="fractions")


def test_values_from_numpy_and_orms_are_taken(embedded):
    student = uuid.uuid4()
    embedded.record_response(student, np.int64(17), correct=np.True_, skills={3}, hints=np.int64(1))
    embedded.record_response(student, np.str_("17"), score=np.float32(0.5))
    embedded.record_response(str(student), 17, correct=0)
    embedded.record_response(student, 17, score=Decimal("0.75"), duration_s=Decimal(3))
    assert embedded.mastery(student)["3"].attempts == 4


def test_a_time_slightly_ahead_is_clamped(embedded):
    embedded.record_response(**VALID, occurred_at=datetime.now(UTC) + timedelta(hours=3))
    assert embedded.mastery("ada")[learntrace.OVERALL].last_practiced <= datetime.now(UTC)


@pytest.mark.parametrize(
    ("method", "arguments", "field"),
    [
        ("predict", ("ada", "q1"), "question_ids"),
        ("predict", ("", ["q1"]), "student_id"),
        ("mastery", ("ada", "fractions"), "skills"),
        ("class_mastery", ("ada",), "student_ids"),
        ("record_responses", (Response(**VALID),), "responses"),
        ("record_responses", ([("ada", "q1")],), "responses"),
        ("retract", ("ada", ""), "event_id"),
        ("regrade", ("ada", "e"), "correct, score"),
        ("for_tenant", ("",), "tenant"),
    ],
)
def test_other_calls_name_the_argument(embedded, method, arguments, field):
    with pytest.raises(InvalidInputError, match=field):
        getattr(embedded, method)(*arguments)


def test_a_page_of_reviews_does_not_start_from_a_cursor(embedded):
    with pytest.raises(InvalidInputError, match="after"):
        embedded.due_students(after="17")


def test_a_threshold_is_not_a_rule(sqlite_url):
    with pytest.raises(InvalidInputError, match="mastery_rule"):
        learntrace.connect(sqlite_url, mastery_rule=0.8)


def test_a_forms_text_does_not_void_a_question(embedded):
    embedded.record_response(**VALID, choice="A", skills=["add"])
    with pytest.raises(InvalidInputError, match="void"):
        embedded.regrade_question("q1", key="A", void="false")
    assert embedded.mastery("ada")["add"].attempts == 1


def test_a_closed_client_says_so(embedded):
    embedded.close()
    with pytest.raises(learntrace.LearntraceError, match="closed"):
        embedded.mastery("ada")
    with pytest.raises(learntrace.LearntraceError, match="closed"):
        embedded.merge_students("ada", into="ada")


def test_recording_loads_none_of_the_heavy_libraries(tmp_path):
    program = """
import sys, learntrace
assert not {"numpy", "sqlalchemy", "pydantic"} & set(sys.modules)
learntrace.connect().record_response("ada", "q1", correct=True)
heavy = "torch typer rich polars sklearn matplotlib prometheus_client fastapi kafka"
assert not set(heavy.split()) & set(sys.modules), set(heavy.split()) & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert (tmp_path / "learntrace.db").exists()
