import json
import random
import subprocess
import sys
from contextlib import closing

import learntrace
from tests.faults import ledger
from tests.faults.checker import check
from tests.faults.deployment import Processes
from tests.faults.workload import Workload
from tests.support import count, differences, sql

FILL_THE_DISK = """
import json, resource, sys, learntrace

with learntrace.connect(sys.argv[1]) as sdk:
    resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, resource.RLIM_INFINITY))
    for number in range(10_000):
        try:
            sdk.record_response("ada", "q", correct=True, event_id=number)
        except learntrace.LearntraceError as error:
            message = str(error)
            break
    attempts = sdk.mastery("ada")["overall"].attempts
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    sdk.record_response("ada", "q", correct=True, event_id=number)
print(json.dumps([number, attempts, message]))
"""


def test_eight_killed_processes_on_one_file_lose_and_double_nothing(tmp_path, sqlite_url):
    workloads = [Workload(0, f"p{number}", 50, 1) for number in range(8)]
    with closing(Processes(tmp_path, LEARNTRACE_DATABASE_URL=sqlite_url)) as site:

        def more_calls(workload):
            goal = site.calls_made(workload) + 10
            site.wait_until(lambda: site.calls_made(workload) > goal, "more calls return")

        for workload in workloads:
            site.start_producer(workload)
        for workload in random.Random(0).sample(workloads, 6):
            more_calls(workload)
            site.kill(workload.producer)
            site.start_producer(workload)
        for workload in workloads:
            more_calls(workload)
            site.terminate(workload.producer)
    calls = [entry.call for one in workloads for entry in ledger.read(site.ledger_of(one))]
    assert check(sqlite_url, calls).failures == {}
    assert sql(sqlite_url, "PRAGMA integrity_check") == [("ok",)]


def test_a_full_disk_gives_an_error_and_no_damage(sqlite_url):
    learntrace.connect(sqlite_url).close()
    output = subprocess.check_output([sys.executable, "-c", FILL_THE_DISK, sqlite_url])
    returned, attempts, message = json.loads(output)
    assert "has room" in message
    assert attempts == returned > 0
    assert count(sqlite_url, "responses") == returned + 1
    assert differences(sqlite_url) == []
    assert sql(sqlite_url, "PRAGMA integrity_check") == [("ok",)]
