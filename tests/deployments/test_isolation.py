"""No tenant, student or bundle holds up the others."""

import json
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import numpy as np
import onnx
import psycopg
import pytest

import learntrace
from learntrace import OVERALL, BundleError, Response
from learntrace.engine.tracer import Tracer
from learntrace.model.bundle import Bundle, starter_bytes
from learntrace.model.runtime import Graph, Model
from tests.bundles import variant
from tests.faults import tools
from tests.support import count, differences, drain, eventually, sql, worker_thread

START = datetime(2024, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize("disguised", [False, True])
def test_a_bundle_cannot_read_local_files(tmp_path, monkeypatch, disguised):
    monkeypatch.chdir(tmp_path)
    starter = Bundle.from_bytes(starter_bytes())
    graph = onnx.load_from_string(starter.graphs["predict"])
    tensor = next(one for one in graph.graph.initializer if one.data_type == one.FLOAT)
    (tmp_path / "secret").write_bytes(onnx.numpy_helper.to_array(tensor).tobytes())
    tensor.ClearField("raw_data")
    tensor.data_location = tensor.EXTERNAL
    tensor.external_data.add(key="location", value="secret..")
    plain = b"\x0a\x08location\x12\x08secret.."
    # Protobuf takes the fields in any order, and numbers with padding.
    spelt = b"\x0a\x88\x80\x00location\x12\x06secret" if disguised else plain
    content = graph.SerializeToString().replace(plain, spelt)
    bundle = replace(starter, graphs=starter.graphs | {"predict": content}).to_bytes()
    with pytest.raises(BundleError, match="xternal" if disguised else "other files"):
        Model(bundle)


@pytest.mark.parametrize("fault", ["damaged in the database", "fails as it runs"])
def test_a_bad_bundle_stops_only_its_own_tenants_reads(on_kafka, postgres_url, fault):
    call = Graph.__call__

    def fails_on_its_own_numbers(graph, **inputs):
        outputs = call(graph, **inputs)
        return [one * np.nan for one in outputs] if (inputs["skills"] > 50).any() else outputs

    with Tracer.open() as tracer:
        tracer.models.activate("bad", variant(shift=100))
    if fault == "damaged in the database":
        sql(postgres_url, "UPDATE learntrace_model_parts SET content = 'junk'")
    with learntrace.connect() as sdk, patch.object(Graph, "__call__", fails_on_its_own_numbers):
        for tenant in ("bad", "good"):
            sdk.for_tenant(tenant).record_response("ada", "q", correct=True)
        drain()
        assert count(postgres_url, "responses") == 2
        assert sdk.for_tenant("good").mastery("ada")
        sdk.for_tenant("bad").record_response("ada", "q", correct=True)
        with pytest.raises(BundleError):
            sdk.for_tenant("bad").mastery("ada")
        assert "'bad' does not work" in json.loads(tools.command("status", "--json"))["problems"][0]
    with Tracer.open() as tracer:
        tracer.models.activate("bad", variant(shift=100))
    drain()
    with learntrace.connect(tenant="bad") as sdk:
        assert sdk.mastery("ada")[OVERALL].attempts == 2


def test_a_batch_takes_the_same_queries_and_no_reload_however_many_tenants(postgres_url):
    def batch(tenants):
        answers = [Response(n % 3, n % 4, correct=n % 2 == 0, skills=[n % 4]) for n in range(6)]
        return [answer.to_event(str(tenant)) for tenant in tenants for answer in answers]

    def queries(tenants):
        with patch.object(psycopg.Cursor, "execute", autospec=True, side_effect=execute) as spy:
            tracer.apply(batch(tenants))
        return spy.call_count

    execute = psycopg.Cursor.execute
    with Tracer.open(postgres_url) as tracer:
        for tenant in range(70):
            tracer.models.activate(str(tenant), variant(shift=tenant / 100))
        tracer.apply(batch(range(80)))
        with patch.object(Model, "__init__", side_effect=AssertionError("it was loaded again")):
            tracer.apply(batch(range(80)))
        assert queries(range(70, 80)) == queries(range(70, 72))
    assert differences(postgres_url) == []
    assert count(postgres_url, "responses") == 6 * (80 + 80 + 10 + 2)


def long_log(sdk, size=1500):
    sdk.record_responses(
        Response(
            "long", n % 40, correct=n % 3 > 0, event_id=n, occurred_at=START + timedelta(n / 9)
        )
        for n in range(size)
    )


def test_a_long_refold_holds_up_nobody_not_even_its_own_student(on_kafka, postgres_url):
    run_steps, folding, may_go_on = Model.run_steps, threading.Event(), threading.Event()

    def slow_when_long(model, states, steps):
        if len(steps.key) > 1000:
            folding.set()
            assert may_go_on.wait(120)
        return run_steps(model, states, steps)

    with learntrace.connect() as sdk:
        long_log(sdk)
        drain()
        with patch.object(Model, "run_steps", slow_when_long), worker_thread():
            sdk.record_response("long", 0, correct=True, occurred_at=START)
            assert folding.wait(60)
            for student in ("long", *range(20)):
                sdk.record_response(student, 0, correct=True)
            eventually(lambda: count(postgres_url, "responses") == 1522, 60)
            may_go_on.set()
            attempts = "SELECT max(attempts) FROM learntrace_mastery"
            eventually(lambda: sql(postgres_url, attempts) == [(1502,)], 60)
    assert differences(postgres_url) == []


def test_embedded_it_is_refolded_before_the_call_returns(database_url):
    with learntrace.connect(database_url, database_timeout_s=60) as sdk:
        long_log(sdk)
        sdk.retract("long", 3)
        assert sql(database_url, "SELECT attempts FROM learntrace_mastery") == [(1499,)]
        assert differences(database_url) == []
        sdk.erase_student("long")
    assert count(database_url, "mastery") == count(database_url, "student_states") == 0
    assert differences(database_url) == []
