import pytest

from scripts.servers import KafkaCluster, PgBouncer, Postgres
from tests.faults import faults, harness

KINDS = [
    faults.leader_killed,
    faults.brokers_restarted_in_turn,
    faults.pooler_killed,
    faults.connections_cut_mid_transaction,
]


@pytest.mark.timeout(900)
@pytest.mark.slow
def test_three_brokers_and_pgbouncer_lose_double_and_change_nothing(tmp_path):
    with KafkaCluster() as kafka, Postgres() as postgres, PgBouncer(postgres) as pooler:
        report = harness.run(
            tmp_path, kafka, postgres, events=4000, faults=4, seed=1, pooler=pooler, kinds=KINDS
        )
    assert report.verdict.failures == {}
    assert report.verdict.events >= 4000
    assert report.calls.keys() == {"record", "retract", "regrade", "erase"}
