"""Small tools that tests share."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import text

from learntrace.engine.refold import tenant_names
from learntrace.engine.tracer import Tracer
from learntrace.engine.verify import verify, verify_sums
from learntrace.store import tables
from learntrace.store.engines import open_engine
from learntrace.types.settings import Settings
from learntrace_consumer.worker.loop import Worker

LEARNTRACE = str(Path(sys.executable).with_name("learntrace"))


def sql(url, statement, **parameters):
    engine = open_engine(url, 30)
    try:
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            result = connection.execute(text(statement), parameters)
            return [tuple(row) for row in result] if result.returns_rows else None
    finally:
        engine.dispose()


def count(url, table):
    return sql(url, f"SELECT count(*) FROM learntrace_{table}")[0][0]


def everything(url):
    rows = (sql(url, f"SELECT * FROM {table}") for table in tables.metadata.tables)
    return repr(list(rows))


def cli(*arguments, status=0, **options):
    done = subprocess.run(
        [LEARNTRACE, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


@contextmanager
def consumer(*arguments):
    with subprocess.Popen([LEARNTRACE, "consume", *map(str, arguments)]) as process:
        try:
            yield process
        finally:
            process.kill()


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


def differences(url):
    """The students and the tenants' sums that are not a fresh fold of the log."""
    with Tracer.open(url) as tracer:
        tenants = tenant_names(tracer, None)
        students = [one for tenant in tenants for one in verify(tracer, tenant) if one.difference]
        return students + [tenant for tenant in tenants if verify_sums(tracer, tenant)]


def drain():
    """Runs a worker, set up by the environment, until the topic is drained."""
    with Tracer.open() as tracer:
        Worker(tracer, Settings()).run(until_idle=True)


@contextmanager
def worker_thread():
    with Tracer.open() as tracer:
        worker = Worker(tracer, Settings())
        thread = threading.Thread(target=worker.run, daemon=True)
        thread.start()
        try:
            yield worker
        finally:
            worker.stop()
            thread.join()
