import pytest

from scripts.servers import Kafka, Postgres
from tests.faults import harness
from tests.faults.faults import FAULTS


@pytest.mark.timeout(1500)
def test_every_fault_once_loses_doubles_and_changes_nothing(tmp_path):
    with Kafka() as kafka, Postgres() as postgres:
        report = harness.run(tmp_path, kafka, postgres, events=8000, faults=len(FAULTS), seed=1)
    assert report.verdict.failures == {}
    assert report.rejects == report.bad_messages > 0
    assert report.verdict.events >= 8000
    assert len(report.faults) == len(FAULTS)
    assert report.calls.keys() == {"record", "retract", "regrade", "erase"}
    assert report.through_sql > 0
