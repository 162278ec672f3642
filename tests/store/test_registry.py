import random
import threading

import pytest

import learntrace
from learntrace import Response
from learntrace.engine.refold import refold_stale
from learntrace.engine.tracer import Tracer
from learntrace_training.data.simulation import simulate
from tests.bundles import variant
from tests.support import count, differences, drain, eventually, sql, worker_thread


def test_rollbacks_walk_back_to_the_starter_and_stop(sqlite_url):
    with Tracer.open(sqlite_url) as tracer:
        starter = tracer.models.active("default").id
        ids = {name: tracer.models.activate("default", variant(name)) for name in "abcaa"}
        assert [tracer.models.rollback("default") for _ in range(3)] == [
            ids["c"],
            ids["b"],
            starter,
        ]
        with pytest.raises(learntrace.InvalidInputError, match="nothing to roll back"):
            tracer.models.rollback("default")


def test_a_damaged_bundle_is_refused_or_harmless_and_the_active_model_stays(sqlite_url):
    good, generator = variant(), random.Random(0)
    with Tracer.open(sqlite_url) as tracer:
        active = tracer.models.activate("default", good)
        refused = 0
        for _ in range(200):
            at = generator.randrange(len(good))
            for damaged in (good[:at], good[:at] + bytes([good[at] ^ 0xFF]) + good[at + 1 :]):
                try:
                    tracer.models.activate("default", damaged)
                except learntrace.BundleError:
                    refused += 1
                else:  # the byte was in a part of the zip that nothing reads
                    tracer.models.rollback("default")
                assert tracer.models.active("default").id == active
        assert refused > 350


def test_a_swap_and_a_rollback_under_live_traffic_leave_every_state_a_fresh_fold(
    on_kafka, postgres_url
):
    responses = sorted(simulate(40, 60), key=lambda one: one.occurred_at)
    quiet = [Response("quiet", "question-1", correct=True)]
    allowed = threading.Semaphore(0)

    def send():
        for first in range(0, len(responses), 20):
            if first % 800 == 0:
                allowed.acquire()
            sdk.record_responses(one._asdict() for one in responses[first : first + 20])

    def models_of_states():
        query = "SELECT DISTINCT split_part(model_id, '/', 1) FROM learntrace_student_states"
        return sql(postgres_url, query)

    with learntrace.connect() as sdk, Tracer.open() as tracer, worker_thread():
        sdk.record_responses(quiet, wait=True)
        sender = threading.Thread(target=send)
        sender.start()
        first_id = tracer.models.activate("default", variant("first", shift=0.3))
        allowed.release()
        eventually(lambda: count(postgres_url, "responses") > 400)
        allowed.release()
        second_id = tracer.models.activate("default", variant("second", shift=-0.4))
        # The worker refolds the quiet student too, in its idle time.
        eventually(lambda: models_of_states() == [(second_id,)])
        allowed.release()
        assert tracer.models.rollback("default") == first_id
        sender.join()
    drain()

    with Tracer.open() as tracer:
        list(refold_stale(tracer, "default"))
    assert models_of_states() == [(first_id,)]
    assert count(postgres_url, "responses") == len(responses) + 1
    assert differences(postgres_url) == []
