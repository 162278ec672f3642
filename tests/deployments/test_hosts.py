"""Hosts that patch or fork the process under the client."""

import subprocess
import sys

import pytest

from tests.support import count, differences, drain

GEVENT = """
from gevent import monkey; monkey.patch_all()
import gevent, learntrace

def study(student):
    for number in range(10):
        assert sdk.record_response(student, number, correct=True).via == VIA
        assert sdk.mastery(student)["overall"].attempts == number + 1

with learntrace.connect() as sdk:
    gevent.joinall([gevent.spawn(study, student) for student in range(8)], raise_error=True)
"""
CELERY = """
import os, pathlib, subprocess, sys
import celery, learntrace

for folder in ("queue", "results"):
    pathlib.Path(folder).mkdir(exist_ok=True)
app = celery.Celery("host", broker="filesystem://", backend=f"file://{os.getcwd()}/results")
app.conf.broker_transport_options = {"data_folder_in": "queue", "data_folder_out": "queue"}
sdk = learntrace.connect()
sdk.record_response("parent", 0, correct=True, event_id=0)  # all is open when the worker forks

@app.task(name="study")
def study(student):
    for number in range(10):
        assert sdk.record_response(student, number, correct=True).via == VIA
        assert sdk.mastery(student)["overall"].attempts == number + 1
    return os.getpid()

if __name__ == "__main__":
    pool = "--pool prefork --concurrency 2 --max-tasks-per-child 2 --prefetch-multiplier 0"
    # Queued first, as a worker can read a file of this queue while it is half written.
    results = [study.delay(student) for student in range(8)]
    with subprocess.Popen([sys.executable, *f"-m celery -A host worker {pool}".split()]) as worker:
        try:
            assert len({result.get(120) for result in results}) >= 4
        finally:
            worker.terminate()
"""


@pytest.mark.parametrize("store", ["sqlite", "postgres", "kafka"])
@pytest.mark.parametrize(
    ("host", "answers"), [(GEVENT, 80), (CELERY, 81)], ids=["gevent", "celery"]
)
def test_they_record_and_read(request, tmp_path, monkeypatch, store, host, answers):
    url = request.getfixturevalue("sqlite_url" if store == "sqlite" else "postgres_url")
    monkeypatch.setenv("LEARNTRACE_DATABASE_URL", url)
    if store == "kafka":
        request.getfixturevalue("on_kafka")
    (tmp_path / "host.py").write_text(
        host.replace("VIA", '"kafka"' if store == "kafka" else '"sql"')
    )
    done = subprocess.run([sys.executable, "host.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    if store == "kafka":
        drain()
    assert count(url, "responses") == answers
    assert differences(url) == []
