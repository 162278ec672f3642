"""Another writer commits between what `apply` reads and what it writes."""

from unittest.mock import patch

import pytest

import learntrace
from learntrace import Question, Response
from learntrace.engine.refold import refold_stale
from learntrace.engine.tracer import Tracer
from learntrace.model.runtime import Model
from learntrace.store.states import label_of
from tests.bundles import variant
from tests.support import differences, sql


@pytest.fixture(params=["postgres", "mariadb", "mysql"])
def url(request):
    """SQLite admits one writer at a time, so it has no such moment."""
    return request.getfixturevalue(f"{request.param}_url")


def record_while(url, rival, *, known):
    """Records an answer of Ada's, and runs `rival` in the middle. Returns her attempts by skill."""
    update, pending = Model.run_steps, [rival]

    def interrupted(*arguments):
        while pending:
            pending.pop()(other)
        return update(*arguments)

    with learntrace.connect(url) as sdk, learntrace.connect(url) as other:
        sdk.record_response("ada" if known else "bob", "q0", correct=True, skills=["old"])
        response = Response("ada", "q1", correct=True, skills=["ours"], event_id="ours")
        with patch.object(Model, "run_steps", interrupted):
            sdk.record_responses([response])
        attempts = {skill: one.attempts for skill, one in sdk.mastery("ada").items()}
    assert differences(url) == []
    return attempts


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize(
    ("rival", "expected"),
    [
        (lambda sdk: sdk.record_response("ada", "q1", correct=True, skills=["ours"]), {"ours": 2}),
        (
            lambda sdk: sdk.record_response("ada", "q1", correct=True, event_id="ours"),
            {"overall": 1},
        ),
        (
            lambda sdk: sdk.record_response("bob", "q1", correct=True, skills=["bobs"]),
            {"bobs": 1, "ours": 1},
        ),
        (lambda sdk: sdk.register_questions([Question("q1", ["catalogs"])]), {"catalogs": 1}),
        (lambda sdk: sdk.retract("ada", "ours"), {}),
    ],
    ids=["another answer", "the same answer", "other tags", "the catalog", "its retraction"],
)
def test_both_writes_count_as_if_the_rival_came_first(url, known, rival, expected):
    assert record_while(url, rival, known=known) == expected | ({"old": 1} if known else {})


@pytest.mark.parametrize("known", [False, True])
def test_an_erasure_is_not_undone(url, known):
    assert record_while(url, lambda sdk: sdk.erase_student("ada"), known=known) == {}
    assert sql(url, "SELECT * FROM learntrace_responses WHERE student_id = 'ada'") == []


def test_a_state_of_the_model_that_was_just_replaced_is_refolded(url):
    with Tracer.open(url) as tracer:
        record_while(url, lambda _: tracer.models.activate("default", variant()), known=True)
        list(refold_stale(tracer, "default"))
        active = tracer.models.active("default").id
    assert sql(url, "SELECT model_id FROM learntrace_student_states") == [(label_of(active),)]


def test_a_question_that_is_registered_while_its_first_answer_is_folded(postgres_url, monkeypatch):
    run_steps, waiting = Model.run_steps, [learntrace.Question("q", ["add"], options=4)]

    def registering_meanwhile(*arguments):
        if waiting:
            other.register_questions([waiting.pop()])
        return run_steps(*arguments)

    with learntrace.connect(postgres_url) as sdk, learntrace.connect(postgres_url) as other:
        other.record_response("bob", "earlier", correct=True)
        monkeypatch.setattr(Model, "run_steps", registering_meanwhile)
        sdk.record_response("ada", "q", correct=True, skills=["add"])
        assert sdk.mastery("ada")["add"].evidence == 0.75
