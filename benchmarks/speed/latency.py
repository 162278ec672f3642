"""From the call of `record_response` until another connection sees the row."""

import multiprocessing
import time

import numpy as np
import psycopg
from confluent_kafka import Producer

import learntrace
from benchmarks.speed import drain, loads
from benchmarks.speed.bench import batches, consumer
from learntrace.types.events import encode, message_key

STUDENTS, SECONDS, PROBE_EVERY_S, SENDS_A_SECOND = 20_000, 12, 0.03, 50
SEEN = """
    SELECT event_id FROM learntrace_responses
    WHERE tenant = 'default' AND student_id = ANY(%s)
"""


def probe(settings, url):
    """Probes are sent on a schedule, whether or not earlier ones have shown. Milliseconds."""
    sent, waits = {}, []
    with (
        learntrace.connect(url, kafka=settings.kafka, topic=settings.topic) as sdk,
        psycopg.connect(url, autocommit=True) as watcher,
    ):
        watcher.execute("SET enable_seqscan = off")
        sdk.record_response("warm-up", "question-1", correct=True, wait=True)
        start, number = time.perf_counter(), 0
        while (now := time.perf_counter()) < start + SECONDS or sent:
            if number * PROBE_EVERY_S < min(now - start, SECONDS):
                id_ = f"probe-{(number := number + 1)}"
                sent[id_] = now
                if (
                    sdk.record_response(id_, "question-1", correct=True, event_id=id_).via
                    != "kafka"
                ):
                    raise RuntimeError("a probe fell back to SQL")
            time.sleep(0.002)
            for (id_,) in watcher.execute(SEEN, [list(sent)]) if sent else ():
                waits.append(1000 * (time.perf_counter() - sent.pop(id_)))
    return waits


def send_steadily(settings, rate, started):
    """The load stands for other machines, so it is sent as cheaply as can be: by librdkafka."""
    events = loads.simulated(STUDENTS, round(rate * (SECONDS + 3)))
    messages = [(encode(event), message_key(event.tenant, event.student_id)) for event in events]
    producer = Producer({"bootstrap.servers": settings.kafka, "partitioner": "murmur2_random"})
    start = time.perf_counter()
    for number, some in enumerate(batches(messages, round(rate / SENDS_A_SECOND))):
        time.sleep(max(0, start + number / SENDS_A_SECOND - time.perf_counter()))
        for message in some:
            producer.produce(settings.topic, *message)
        producer.poll(0)
        if number == 2 * SENDS_A_SECOND:
            started.set()
    producer.flush()
    return len(events) / (time.perf_counter() - start)


def under_load(bench, bundle, rate):
    """The probes' waits, and the rate that was really sent."""
    settings, spawn = bench.topic(), multiprocessing.get_context("spawn")
    with (
        bench.database(bundle) as url,
        consumer(settings, url),
        spawn.Manager() as manager,
        spawn.Pool(1) as pool,
    ):
        if not rate:
            return probe(settings, url), 0
        started = manager.Event()
        sending = pool.apply_async(send_steadily, (settings, rate, started))
        started.wait()
        return probe(settings, url), sending.get()


def run(bench):
    events, bundle = loads.simulated(STUDENTS, bench.size(drain.EVENTS)), loads.bundle()
    full_rate = drain.ours(bench, bench.topic(events), bundle, len(events))
    for share, target in ((0, ""), (0.25, ""), (0.5, "<= 150")):
        rounds = [under_load(bench, bundle, share * full_rate) for _ in range(bench.repeats)]
        waits, achieved = zip(*rounds, strict=True)
        work = f"record to visible at {share:.0%} of full load"
        bench.compare(f"{work}, sent", np.median(achieved), "full load", full_rate, "events/s")
        bench.report(f"{work}, p50", np.percentile(np.concat(waits), 50), "ms")
        bench.report(f"{work}, p99", np.percentile(np.concat(waits), 99), "ms", target)
