"""What the parts share: servers, fresh databases and topics, and the table of results."""

import os
import re
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import psycopg

from learntrace.engine.tracer import Tracer
from learntrace.kafka.publisher import Publisher
from learntrace.store import schema
from learntrace.store.database import open_database
from learntrace.types.events import ResponseEvent
from learntrace.types.settings import Settings
from learntrace_consumer.ops.topic import ensure_topic
from scripts.servers import Kafka, Postgres

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".cache"
LEARNTRACE = str(Path(sys.executable).with_name("learntrace"))
BATCH = Settings.model_fields["batch_size"].default


def timed(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def batches(items, size=BATCH):
    return [items[first : first + size] for first in range(0, len(items), size)]


def install(url, bundle):
    with closing(open_database(url, Settings())) as database:
        schema.migrate(database)
        Tracer(database).models.activate("default", bundle)
    return url


@dataclass
class Bench:
    kafka: Kafka
    postgres: Postgres
    repeats: int
    scale: float
    loads: list[str]
    results: list[dict] = field(default_factory=list)

    def size(self, usual):
        return max(100, round(usual * self.scale))

    def medians(self, *contenders):
        """Runs the contenders in turn, so that a noisy minute falls on all of them."""
        rounds = [[run() for run in contenders] for _ in range(self.repeats)]
        return [median(figures) for figures in zip(*rounds, strict=True)]

    def compare(self, work, ours, beside, theirs, unit, target=""):
        ratio = ours / theirs
        self.results.append(
            {"work": work, "ours": ours, "unit": unit, "beside": beside, "theirs": theirs}
            | {"ratio": ratio, "target": target}
        )
        wanted = f" (target {target})" if target else ""
        print(
            f"  {work}: {ours:,.5g} {unit}; {beside}: {theirs:,.5g}; {ratio:.2f}x{wanted}",
            flush=True,
        )

    def report(self, work, ours, unit, target=""):
        self.results.append({"work": work, "ours": ours, "unit": unit, "target": target})
        print(
            f"  {work}: {ours:,.2f} {unit}" + (f" (target {target})" if target else ""), flush=True
        )

    @contextmanager
    def database(self, bundle):
        """The URL of a new database with the bundle active."""
        name = f"bench_{uuid.uuid4().hex}"
        with psycopg.connect(self.postgres.url, autocommit=True) as server:
            server.execute(f"CREATE DATABASE {name}")
            try:
                url = install(f"{self.postgres.url.rpartition('/')[0]}/{name}", bundle)
                server.execute("CHECKPOINT")
                yield url
            finally:
                server.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def topic(self, events: list[ResponseEvent] = ()):
        """The settings of a new topic that holds the events."""
        name = f"bench-{uuid.uuid4().hex}"
        settings = Settings(kafka=self.kafka.address, topic=name, kafka_timeout_s=30)
        ensure_topic(settings)
        with closing(Publisher(settings)) as publisher:
            for some in batches(events, 2000):
                if not publisher.publish(some):
                    raise RuntimeError("Kafka did not take the backlog")
        return settings


def environment(settings, url):
    return os.environ | {
        "LEARNTRACE_KAFKA": settings.kafka,
        "LEARNTRACE_TOPIC": settings.topic,
        "LEARNTRACE_GROUP": uuid.uuid4().hex,
        "LEARNTRACE_DATABASE_URL": url,
    }


@contextmanager
def consumer(settings, url, program=LEARNTRACE, *options):
    """`learntrace consume`, from the moment that it has its partitions."""
    with subprocess.Popen(
        [program, "consume", *options],
        env=environment(settings, url),
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            if not any(re.search(r"Reading partitions \[\d", line) for line in process.stderr):
                raise RuntimeError("the consumer did not start")
            yield process
        finally:
            process.terminate()
            process.communicate()


def require_rows(url, expected):
    with psycopg.connect(url) as connection:
        (found,) = connection.execute("SELECT count(*) FROM learntrace_responses").fetchone()
    if found != expected:
        raise RuntimeError(f"the log has {found} rows, not {expected}")
