"""The processes of a run, and the conditions that it waits for."""

import fcntl
import itertools
import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from learntrace.store import schema
from learntrace.store.database import open_database
from learntrace.types.errors import UnavailableError
from learntrace.types.settings import Settings
from tests.faults import ledger, tools
from tests.support import LEARNTRACE, sql

ROOT = Path(__file__).resolve().parents[2]
PARTITIONS = 6
PATIENCE_S = 600
SESSION_TIMEOUT_MS = 4000  # less than the default, so that a run spends less time waiting


class Processes:
    """Children with a log each. None may exit unless it is told to."""

    def __init__(self, folder, **environment):
        self.folder = folder
        self.environment = {
            **{name: value for name, value in os.environ.items() if "LEARNTRACE_" not in name},
            "OMP_NUM_THREADS": "1",
            **environment,
        }
        self.running = {}
        (folder / "gate").touch()
        (folder / "quota").touch()

    def start(self, name, *command, **environment):
        with (self.folder / f"{name}.log").open("ab") as log:
            self.running[name] = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=ROOT, env=self.environment | environment
            )

    def start_producer(self, workload):
        self.ledger_of(workload).touch()
        command = [sys.executable, "-m", "tests.faults.producer", self.folder]
        self.start(workload.producer, *command, json.dumps(workload))

    def ledger_of(self, workload):
        return self.folder / f"{workload.producer}.ledger"

    def calls_made(self, workload):
        return self.ledger_of(workload).read_bytes().count(b"\n")

    def allow_bulk_calls(self, count):
        os.truncate(self.folder / "quota", count)

    def kill(self, name):
        process = self.running.pop(name)
        process.kill()
        process.wait()

    def terminate(self, name):
        self.running[name].terminate()
        status = self.running[name].wait(PATIENCE_S)
        del self.running[name]
        assert status == 0, f"{name} left with {status}:\n{self.log(name)[-3000:]}"

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def wait_until(self, condition, what, may_exit=None):
        deadline = time.monotonic() + PATIENCE_S
        while True:
            for name, process in self.running.items():
                alive = name == may_exit or process.poll() is None
                assert alive, f"{name} exited:\n{self.log(name)[-3000:]}"
            with suppress(KafkaError, UnavailableError):
                if found := condition():
                    return found
            assert time.monotonic() < deadline, f"gave up waiting until {what}"
            time.sleep(0.2)

    def close(self):
        for name in list(self.running):
            self.kill(name)


class Deployment(Processes):
    """Producers and consumers, on a topic and a database of their own."""

    def __init__(self, folder, kafka, postgres, workloads, pooler=None):
        self.pooler = pooler
        self.kafka, self.postgres, self.workloads = kafka, postgres, workloads
        self.name = f"faults_{uuid.uuid4().hex}"  # of the topic, the group and the database
        self.url = postgres.url.removesuffix("postgres") + self.name
        self.restores = []  # from the start of each dump to the end of its restore
        self.bad_messages_sent = 0
        self._numbers = itertools.count()
        super().__init__(
            folder,
            LEARNTRACE_KAFKA=kafka.address,
            LEARNTRACE_DATABASE_URL=pooler.url_of(self.url) if pooler else self.url,
            LEARNTRACE_TOPIC=self.name,
            LEARNTRACE_GROUP=self.name,
            LEARNTRACE_PARTITIONS=str(PARTITIONS),
        )
        sql(postgres.url, f"CREATE DATABASE {self.name}")
        with closing(open_database(self.url, Settings())) as database:
            schema.migrate(database)

    def start_consumer(self, *program):
        name = f"consumer-{next(self._numbers)}"
        options = json.dumps({"client_id": name, "session_timeout_ms": SESSION_TIMEOUT_MS})
        self.start(name, *(program or [LEARNTRACE]), "consume", LEARNTRACE_KAFKA_OPTIONS=options)
        return name

    def consumers(self):
        return [name for name in self.running if name.startswith("consumer")]

    def members(self):
        with tools.admin(self.kafka.address) as admin:
            group = admin.describe_groups([self.name])[self.name]
        return {member["client_id"] for member in group["members"]}

    def wait_until_joined(self):
        self.wait_until(lambda: self.members() >= set(self.consumers()), "all consumers join")

    def partitions(self):
        with tools.admin(self.kafka.address) as admin:
            return admin.describe_topics([self.name])[0]["partitions"]

    def wait_until_in_sync(self):
        def in_sync():
            return {len(one["isr_nodes"]) for one in self.partitions()} == {3}

        self.wait_until(in_sync, "every partition has three replicas in sync")

    def wait_for_call(self, via):
        """Waits until each producer of single answers has had a new call return by this route."""
        since = time.time()

        def returned(workload):
            entry = ledger.last(self.ledger_of(workload))
            return entry and entry.ended > since and entry.via == via

        for workload in self.workloads:
            if workload.size == 1:
                self.wait_until(lambda one=workload: returned(one), f"a call goes through {via}")

    def wait_until_applied(self):
        """Waits until the consumers have applied all that the topic holds now."""
        topic_id, ends = self.wait_until(self.end_offsets, "the topic exists")

        def applied():
            query = (
                "SELECT partition_id, next_offset FROM learntrace_positions WHERE topic_id = :id"
            )
            positions = dict(sql(self.url, query, id=topic_id))
            return all(positions.get(number, 0) >= end for number, end in ends.items())

        self.wait_until(applied, "the consumers catch up")

    @contextmanager
    def producers_held(self):
        with (self.folder / "gate").open() as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            yield

    def end_offsets(self):
        """The topic's id and its partitions' ends, or None if there is no topic."""
        with tools.admin(self.kafka.address) as admin:
            (topic,) = admin.describe_topics([self.name])
        if topic["error_code"]:
            return None
        partitions = [TopicPartition(self.name, n) for n in range(len(topic["partitions"]))]
        with KafkaConsumer(bootstrap_servers=self.kafka.address) as consumer:
            ends = consumer.end_offsets(partitions, 5000)
        return str(topic["topic_id"]), {number: end for (_, number), end in ends.items()}
