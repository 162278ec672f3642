"""One consumer draining a backlog, beside its peers; and the other bulk paths beside it."""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from uuid import uuid4

import polars as pl
import psycopg

import learntrace
from benchmarks.speed import database_alone, loads
from benchmarks.speed.bench import LEARNTRACE, consumer, environment, install, require_rows, timed
from benchmarks.speed.calls import call_of
from learntrace.engine.tracer import Tracer
from learntrace.model.bundle import Bundle
from learntrace.model.runtime import Model
from learntrace.store import models
from learntrace_consumer.worker.loop import Worker
from scripts import release
from scripts.servers import MariaDB, MySQL

EVENTS = 200_000
# The peers are slow, so they stop early.
QUIX_EVENTS, BATCHED_EVENTS, PER_EVENT_EVENTS = 10_000, 40_000, 1000
SECOND_PAPER_EVENTS, DOLLARS_AN_HOUR = 100_000 * 40, 0.27


def drain(settings, url, count, program=LEARNTRACE, *options):
    """Events a second, and the worker's peak memory in MB."""
    applied = "SELECT coalesce(sum(next_offset), 0) FROM learntrace_positions WHERE topic = %s"
    with (
        psycopg.connect(url, autocommit=True) as watcher,
        consumer(settings, url, program, *options) as process,
    ):
        start = time.perf_counter()
        while watcher.execute(applied, [settings.topic]).fetchone()[0] < count:
            if process.poll() is not None:
                raise RuntimeError(process.stderr.read())
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        status = Path(f"/proc/{process.pid}/status").read_text()
    return count / seconds, int(status.split("VmHWM:")[1].split()[0]) / 1024


def ours(bench, settings, bundle, count, program=LEARNTRACE, *options, logged=None):
    """`logged` is given the bytes that PostgreSQL's log took for each event."""
    position = "SELECT pg_current_wal_lsn() - '0/0'"
    with bench.database(bundle) as url, psycopg.connect(url, autocommit=True) as watcher:
        (before,) = watcher.execute(position).fetchone()
        rate, _ = drain(settings, url, count, program, *options)
        if logged is not None:
            logged.append(int(watcher.execute(position).fetchone()[0] - before) / count)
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
        rate, quix, batched, per_event, limit = bench.medians(
            partial(ours, bench, settings, bundle, count),
            partial(peer, bench, settings, bundle, "quix", min(count, QUIX_EVENTS)),
            partial(peer, bench, settings, bundle, "quix_batched", min(count, BATCHED_EVENTS)),
            partial(peer, bench, settings, bundle, "per_event", min(count, PER_EVENT_EVENTS)),
            partial(alone, bench, bundle, transactions, count),
        )
        work = f"drain, {label}"
        bench.compare(work, rate, "Quix Streams", quix, "events/s", ">= 10")
        bench.compare(work, rate, "Quix Streams on batches", batched, "events/s", ">= 3")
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
        logged = []
        rate, our_log, released, their_log, two = bench.medians(
            partial(ours, bench, settings, bundle, count, logged=logged),
            logged.pop,
            partial(ours, bench, settings, theirs, count, program, logged=logged),
            logged.pop,
            partial(ours, bench, settings, bundle, count, LEARNTRACE, "--processes=2"),
        )
        bench.compare(f"drain, {label}", rate, "version 0.1", released, "events/s", ">= 2")
        bench.compare(f"two processes, {label}", two, "version 0.1", released, "events/s")
        bench.compare(f"log, {label}", our_log, "version 0.1", their_log, "bytes", "<= 0.5")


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
    program = release.install("postgres,train") / "learntrace"
    theirs = loads.bundle("assist2009" if label == "assist2009" else "simulated", program)

    def import_then_refold(program, bundle, path, refold_rates):
        def command(*arguments):
            line = [program, *arguments, "--database", url]
            return timed(subprocess.run, line, check=True, capture_output=True)

        with bench.database(bundle) as url:
            start_up = command("refold")
            seconds = command("import", path) - start_up
            require_rows(url, count)
            with psycopg.connect(url) as connection:  # as a model swap leaves them
                connection.execute("UPDATE learntrace_student_states SET model_id = 'earlier'")
            refold_rates.append(count / (command("refold") - start_up))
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
        rate, imported, refolded, their_import, their_refold = bench.medians(
            partial(ours, bench, settings, bundle, count),
            partial(import_then_refold, LEARNTRACE, bundle, path, refold_rates),
            refold_rates.pop,
            partial(import_then_refold, program, theirs, path, refold_rates),
            refold_rates.pop,
        )
    bench.compare(f"import, {label}", imported, "the drain", rate, "events/s", ">= 1")
    bench.compare(f"import, {label}", imported, "version 0.1", their_import, "events/s")
    bench.compare(f"refold, {label}", refolded, "version 0.1", their_refold, "events/s", ">= 3")


def databases(bench):
    """`record_responses` on each server, without Kafka."""
    calls = [call_of(event) for event in loads.simulated(2000, bench.size(EVENTS // 5))]

    def rate(url):
        with (
            learntrace.connect(url, kafka="", tenant=uuid4().hex) as sdk,
            Tracer.open(url) as tracer,
        ):
            tracer.models.activate(sdk.tenant, loads.bundle())
            return len(calls) / timed(sdk.record_responses, calls)

    with MariaDB() as mariadb, MySQL() as mysql, bench.database(loads.bundle()) as postgres:
        urls = [postgres, *(install(server.url, loads.bundle()) for server in (mariadb, mysql))]
        usual, *others = bench.medians(*(partial(rate, url) for url in urls))
    for name, own in zip(("MariaDB", "MySQL"), others, strict=True):
        bench.compare(f"bulk, {name}", own, "PostgreSQL", usual, "events/s", ">= 0.7")
