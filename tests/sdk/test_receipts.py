"""A receipt says what became of the call, wherever that is known."""

from datetime import UTC, datetime

import learntrace
from learntrace import Outcome


def test_each_outcome(sdk):
    def record(question="q", **values):
        values = {"correct": True, "event_id": 1, "choice": "A"} | values
        return sdk.record_response("ada", question, wait=True, **values).outcome

    assert (record(), record()) == (Outcome.RECORDED, Outcome.DUPLICATE)
    assert {record(correct=False), record("other"), record(choice="B")} == {Outcome.CONFLICT}
    assert sdk.regrade("ada", 1, score=0.5, wait=True).outcome == Outcome.RECORDED
    assert sdk.regrade("ada", "typo", score=0.5, wait=True).outcome == Outcome.UNMATCHED
    assert sdk.retract("bob", 1, wait=True).outcome == Outcome.UNMATCHED
    assert sdk.retract("ada", 1, wait=True).outcome == Outcome.RECORDED
    assert sdk.regrade("ada", 1, score=1.0, wait=True).outcome == Outcome.SUPERSEDED
    sdk.erase_student("ada")
    assert record() == Outcome.ERASED
    assert record(event_id=2, occurred_at=datetime(2020, 1, 1, tzinfo=UTC)) == Outcome.ERASED


def test_without_waiting_kafkas_receipt_claims_nothing(on_kafka):
    with learntrace.connect() as sdk:
        assert sdk.regrade("ada", "typo", score=0.5).outcome == Outcome.QUEUED
