import json
import re
import subprocess

import httpx
from kafka import TopicPartition
from prometheus_client.parser import text_string_to_metric_families

import learntrace
from scripts.servers import free_port
from tests.faults import tools
from tests.support import LEARNTRACE, cli, consumer, count, differences, eventually, sql


def test_endpoints_follow_an_outage_and_sigterm_exits_cleanly(on_kafka, postgres_url):
    port = free_port()

    def get(path):
        try:
            return httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False, timeout=60)
        except httpx.ConnectError:
            return httpx.Response(599)

    def metric(name, **labels):
        families = text_string_to_metric_families(get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return next(one.value for one in samples if (one.name, one.labels) == (name, labels))

    messages = [tools.message(), tools.message(), tools.message(score=0), b"junk"]
    tools.produce(on_kafka.kafka, on_kafka.topic, messages, partition=0)
    before = json.loads(tools.command("status", "--json"))
    assert (before["lag"], before["newest_event_age_s"], before["problems"]) == (4, None, [])
    with consumer("--metrics-port", port) as process:
        eventually(lambda: get("/readyz").is_success)
        for outcome in ("stored", "duplicate", "conflict", "rejected"):
            eventually(lambda one=outcome: metric("learntrace_events_total", outcome=one) == 1)
        assert metric("learntrace_failures_total", store="database") == 0
        assert get("/other").status_code == 404

        sql(postgres_url, "ALTER TABLE learntrace_positions RENAME TO away")
        eventually(lambda: get("/readyz").status_code == 503)
        assert get("/healthz").is_success
        assert metric("learntrace_failures_total", store="database") > 0
        sql(postgres_url, "ALTER TABLE away RENAME TO learntrace_positions")
        eventually(lambda: get("/readyz").is_success)

        with tools.admin(on_kafka.kafka) as admin:

            def mirrored():
                offsets = admin.list_group_offsets(on_kafka.group)[on_kafka.group]
                at = offsets.get(TopicPartition(on_kafka.topic, 0))
                return at and at.offset == 4

            eventually(mirrored)
        process.terminate()
        assert process.wait(120) == 0
    after = json.loads(tools.command("status", "--json"))
    assert (after["lag"], after["rejects"], after["schema"]) == (0, 1, before["schema"])
    assert after["newest_event_age_s"] > 0


def test_embedded_status_gives_the_age_of_the_newest_answer(sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        sdk.record_response("ada", "q", correct=True)
    found = json.loads(tools.command("status", "--json", "--database", sqlite_url))
    assert found["newest_event_age_s"] is not None
    assert found["model"].startswith("starter")


def test_clients_and_status_never_make_the_broker_create_the_topic(on_kafka, monkeypatch):
    monkeypatch.setenv("LEARNTRACE_TOPIC", name := f"{on_kafka.topic}-missing")
    with learntrace.connect(kafka_timeout_s=3) as sdk:
        assert sdk.record_response("ada", "q", correct=True).via == "sql"
    assert "The topic does not exist" in tools.command("status")
    with tools.admin(on_kafka.kafka) as admin:
        assert name not in admin.list_topics()


def test_a_compacted_topic_is_refused(on_kafka, monkeypatch):
    name = f"{on_kafka.topic}-compacted"
    compacted = {"num_partitions": 1, "replication_factor": 1}
    with tools.admin(on_kafka.kafka) as admin:
        admin.create_topics({name: compacted | {"configs": {"cleanup.policy": "compact"}}})
    monkeypatch.setenv("LEARNTRACE_TOPIC", name)
    assert "cleanup.policy" in cli("consume", status=1).stderr


def test_one_command_runs_several_workers_that_share_a_refold_and_stop_together(
    on_kafka, postgres_url
):
    stale = "SELECT count(*) FROM learntrace_student_states WHERE model_id = 'old'"
    command = [LEARNTRACE, "consume", "--processes=2"]
    with (
        learntrace.connect() as sdk,
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as parent,
    ):
        try:
            shares = (line for line in parent.stderr if re.search(r"partitions \[\d, \d\]", line))
            first = next(shares)[-10:]  # which one worker may log again before the other logs
            assert any(line[-10:] != first for line in shares)
            sdk.record_responses(learntrace.Response(n, "q", correct=True) for n in range(100))
            eventually(lambda: count(postgres_url, "student_states") == 100)
            sql(postgres_url, "UPDATE learntrace_student_states SET model_id = 'old'")
            sql(postgres_url, "UPDATE learntrace_tenants SET tags_version = 1")
            eventually(lambda: sql(postgres_url, stale) == [(0,)])
        finally:
            parent.kill()
        parent.communicate(timeout=60)  # the pipe closes only once the workers have gone too
    assert differences(postgres_url) == []
    assert "broker" in cli("consume", "--processes=2", "--kafka=", status=1).stderr
