"""Everything else that users call, small and large, on every store."""

import asyncio
import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from statistics import median

import httpx

import learntrace
from benchmarks.speed import loads
from benchmarks.speed.bench import LEARNTRACE, install, timed
from benchmarks.speed.calls import call_of
from scripts.servers import MariaDB, free_port

CALLS = 200
QUESTIONS = [f"question-{number}" for number in range(2000)]


def run(bench):
    with tempfile.TemporaryDirectory() as folder:
        path = install(Path(folder, "learntrace.db"), loads.bundle())
        starts(bench, folder)
        with MariaDB() as mariadb, bench.database(loads.bundle()) as postgres:
            stores = {
                "SQLite": path,
                "PostgreSQL": postgres,
                "MariaDB": install(mariadb.url, loads.bundle()),
            }
            for name, database in stores.items():
                store(bench, name, database)
        asyncio.run(asynchronous(bench, path))
        http(bench, folder)


def milliseconds(work, times=CALLS):
    return 1000 * median(timed(work) for _ in range(times))


def starts(bench, folder):
    first_call = "import learntrace; learntrace.connect().record_response('a', 'q', correct=True)"
    Path(folder, "a.csv").write_text("student_id,question_id,correct\na,q,1\na,q,0\n")
    commands = {
        "python, doing nothing": [sys.executable, "-c", ""],
        "import learntrace": [sys.executable, "-c", "import learntrace"],
        "connect and the first call": [sys.executable, "-c", first_call],
    } | {
        f"learntrace {line}": [LEARNTRACE, *line.split()]
        for line in (
            *("--help", "demo", "migrate", "status", "verify", "refold", "models list"),
            *("import a.csv", "export responses out.csv", "evaluate starter a.csv"),
            *("train --help", "consume --help", "serve --help"),
        )
    }
    for name, command in commands.items():
        options = {"cwd": folder, "check": True, "capture_output": True}
        times = [timed(subprocess.run, command, **options) for _ in range(bench.repeats)]
        bench.report(name, 1000 * median(times), "ms")


def store(bench, name, database):
    with learntrace.connect(database, kafka="") as sdk:
        for students, size in ((500, 5000), (5000, 50_000), (1, 1000), (1, 10_000)):
            calls = [
                call_of(event) | {"student_id": f"{size}-{event.student_id}"}
                for event in loads.simulated(students, size)
            ]
            rate = size / timed(sdk.record_responses, calls)
            bench.report(f"{name} record_responses, {size:,} of {students:,} students", rate, "/s")
        more, student = cycle(calls), calls[0]["student_id"]
        for call, work in {
            "record_response": lambda: sdk.record_response(**next(more)),
            "predict, 10 questions": lambda: sdk.predict(student, QUESTIONS[:10]),
            "predict, 2,000 questions": lambda: sdk.predict(student, QUESTIONS),
            "mastery, 50 skills": lambda: sdk.mastery(student),
        }.items():
            bench.report(f"{name} {call}", milliseconds(work), "ms")


async def asynchronous(bench, path):
    async with await learntrace.connect_async(path, kafka="") as sdk:
        for call, work in {
            "record_response": lambda: sdk.record_response("ada", QUESTIONS[1], correct=True),
            "mastery": lambda: sdk.mastery("ada"),
        }.items():
            start = time.perf_counter()
            for _ in range(CALLS):
                await work()
            bench.report(f"asyncio {call}", 1000 * (time.perf_counter() - start) / CALLS, "ms")


def http(bench, folder):
    port, token = free_port(), secrets.token_hex(24)
    server = subprocess.Popen(
        [LEARNTRACE, "serve", "--port", str(port)],
        cwd=folder,
        env=os.environ | {"LEARNTRACE_TOKENS": token},
        stderr=subprocess.DEVNULL,
    )
    answer = {"student_id": "ada", "question_id": QUESTIONS[1], "correct": True}
    many = [call_of(event) for event in loads.simulated(100, 1000)]
    statement = {
        "actor": {"mbox": "mailto:ada@example.com"},
        "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
        "object": {"id": "https://example.com/question/1"},
        "result": {"success": True},
    }
    headers = {"Authorization": f"Bearer {token}", "X-Experience-API-Version": "1.0.3"}
    ada = {"student_id": "ada"}
    requests = {
        "POST /v1/response": {"json": answer},
        "POST /v1/responses (1,000)": {"json": many},
        "POST /xapi/statements": {"json": statement},
        "POST /xapi/statements (100)": {"json": [statement] * 100},
        "GET /v1/mastery": {"params": ada},
        "GET /v1/predictions (10)": {"params": ada | {"question_id": QUESTIONS[:10]}},
        "POST /v1/next-question (2,000)": {"json": ada},
    }
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers) as client:
            while server.poll() is None:
                with suppress(httpx.ConnectError):
                    client.get("/health")
                    break
                time.sleep(0.1)
            for name, options in requests.items():

                def send(name=name, options=options):
                    client.request(*name.split()[:2], **options).raise_for_status()

                bench.report(f"HTTP {name}", milliseconds(send, 30), "ms")
    finally:
        server.terminate()
        server.wait()
