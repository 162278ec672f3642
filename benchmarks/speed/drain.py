"""One consumer draining a backlog, beside its peers; and the other bulk paths beside it."""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
import psycopg

from benchmarks.speed import database_alone, loads
from benchmarks.speed.bench import LEARNTRACE, consumer, environment, require_rows, timed
from learntrace.engine.tracer import Tracer
from learntrace.model.bundle import Bundle
from learntrace.model.runtime import Model
from learntrace.store import models
from learntrace_consumer.worker.loop import Worker
from scripts import release

EVENTS = 200_000
# The peers are slow, so they stop early.
QUIX_EVENTS, PER_EVENT_EVENTS = 25_000, 2000
SECOND_PAPER_EVENTS, DOLLARS_AN_HOUR = 100_000 * 40, 0.27


def drain(settings, url, count, program=LEARNTRACE):
    """Events a second, and the worker's peak memory in MB."""
    applied = "SELECT coalesce(sum(next_offset), 0) FROM learntrace_positions WHERE topic = %s"
    with (
        psycopg.connect(url, autocommit=True) as watcher,
        consumer(settings, url, program) as process,
    ):
        start = time.perf_counter()
        while watcher.execute(applied, [settings.topic]).fetchone()[0] < count:
            if process.poll() is not None:
                raise RuntimeError(process.stderr.read())
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        status = Path(f"/proc/{process.pid}/status").read_text()
    return count / seconds, int(status.split("VmHWM:")[1].split()[0]) / 1024


def ours(bench, settings, bundle, count, program=LEARNTRACE):
    with bench.database(bundle) as url:
        rate, _ = drain(settings, url, count, program)
        require_rows(url, count)
    return rate


def peer(bench, settings, bundle, name, count):
    with bench.database(bundle) as url:
        command = [sys.executable, "-m", "benchmarks.speed.peers", name, str(count)]
        rate = float(subprocess.check_output(command, env=environment(settings, url)))
        require_rows(url, count)
    return rate


def writes_of_a_drain(bench, settings, bundle):
    with (
        bench.database(bundle) as url,
        Tracer.open(url) as tracer,
        database_alone.recorded_writes() as transactions,
    ):
        Worker(tracer, settings.model_copy(update={"group": settings.topic})).run(until_idle=True)
    return transactions


def alone(bench, bundle, transactions, count):
    with bench.database(bundle) as url:
        return database_alone.replay(url, transactions, count)


def run(bench):
    for label, events, bundle in loads.each_load(bench, EVENTS):
        settings, count = bench.topic(events), len(events)
        transactions = writes_of_a_drain(bench, settings, bundle)
        rate, quix, per_event, limit = bench.medians(
            partial(ours, bench, settings, bundle, count),
            partial(peer, bench, settings, bundle, "quix", min(count, QUIX_EVENTS)),
            partial(peer, bench, settings, bundle, "per_event", min(count, PER_EVENT_EVENTS)),
            partial(alone, bench, bundle, transactions, count),
        )
        work = f"drain, {label}"
        bench.compare(work, rate, "Quix Streams", quix, "events/s", ">= 4")
        bench.compare(work, rate, "a transaction per event", per_event, "events/s", ">= 20")
        bench.compare(work, rate, "the database alone", limit, "events/s", ">= 0.5")
        dollars = SECOND_PAPER_EVENTS / rate / 3600 * DOLLARS_AN_HOUR
        bench.report(f"{work}: 100,000 students x 40 answers", 100 * dollars, "cents")


def against_release(bench):
    """Each version with the default model that it trains itself."""
    program = release.install("postgres,train") / "learntrace"
    for label, events, bundle in loads.each_load(bench, EVENTS):
        settings, count = bench.topic(events), len(events)
        theirs = loads.bundle("assist2009" if label == "assist2009" else "simulated", program)
        rate, released = bench.medians(
            partial(ours, bench, settings, bundle, count),
            partial(ours, bench, settings, theirs, count, program),
        )
        bench.compare(f"drain, {label}", rate, "version 0.1", released, "events/s", ">= 1")


def many_tenants(bench, tenants=1000):
    """The same answers in one tenant and in many: on the starter, one bundle, and one each."""
    events = loads.simulated(10 * tenants, bench.size(EVENTS))
    students = {id_: n for n, id_ in enumerate({event.student_id for event in events})}
    spread = [replace(event, tenant=f"t{students[event.student_id] % tenants}") for event in events]
    one, many, trained = bench.topic(events), bench.topic(spread), Bundle.from_bytes(loads.bundle())

    def rate(settings, bundles):
        with bench.database(loads.bundle()) as url:
            with Tracer.open(url) as tracer:
                tracer.models.rollback("default")
                for tenant, bundle in bundles.items():
                    activate = partial(models.activate, tenant=tenant, bundle=bundle, summary="{}")
                    tracer.write(partial(activate, model_id=Model(bundle, tried=True).id))
            return drain(settings, url, len(events))[0]

    names = [f"t{number}" for number in range(tenants)]
    own = {name: replace(trained, extras={name: b""}).to_bytes() for name in names}
    starter, starters, alone, shared, apart = bench.medians(
        partial(rate, one, {}),
        partial(rate, many, {}),
        partial(rate, one, {"default": loads.bundle()}),
        partial(rate, many, dict.fromkeys(names, loads.bundle())),
        partial(rate, many, own),
    )
    for label, ours, theirs in (
        ("the starter", starters, starter),
        ("one bundle", shared, alone),
        ("a bundle each", apart, alone),
    ):
        bench.compare(f"{tenants:,} tenants, {label}", ours, "one", theirs, "events/s", ">= 0.5")


def bulk(bench):
    """Whole commands, less the time that they take with nothing to do."""
    label, events, bundle = next(loads.each_load(bench, EVENTS))
    settings, count = bench.topic(events), len(events)
    # The same model under another id, so that both commands do the work that the drain does.
    twin = replace(Bundle.from_bytes(bundle), extras={"twin": b""}).to_bytes()

    def command(url, *arguments):
        line = [LEARNTRACE, *arguments, "--database", url]
        return timed(subprocess.run, line, check=True, capture_output=True)

    def import_then_refold(path, refold_rates):
        with bench.database(bundle) as url:
            start_up = command(url, "refold")
            seconds = command(url, "import", path) - start_up
            require_rows(url, count)
            with Tracer.open(url) as tracer:
                tracer.models.activate("default", twin)
            refold_rates.append(count / (command(url, "refold") - start_up))
        return count / seconds

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answers.csv")
        rows = [
            (e.student_id, e.question_id, e.score, "|".join(e.skills), e.occurred_at)
            for e in events
        ]
        names = ["student_id", "question_id", "score", "skills", "timestamp"]
        pl.DataFrame(rows, names, orient="row").write_csv(path)
        refold_rates = []
        rate, imported, refolded = bench.medians(
            partial(ours, bench, settings, bundle, count),
            partial(import_then_refold, path, refold_rates),
            refold_rates.pop,
        )
    bench.compare(f"import, {label}", imported, "the drain", rate, "events/s", ">= 1")
    bench.compare(f"refold, {label}", refolded, "the drain", rate, "events/s", ">= 1")
