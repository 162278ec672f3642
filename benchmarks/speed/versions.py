"""The client's calls beside version 0.1's, and the features that it lacks at two sizes."""

import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from fastapi.testclient import TestClient

import learntrace
from benchmarks.speed import classroom, loads
from benchmarks.speed.bench import install, timed
from learntrace_consumer.pages import Teacher, dashboard
from scripts import release

FIRST_CALL = "import learntrace; learntrace.connect().record_response('a', 'q', correct=True)"


def beside_release(bench):
    """Embedded, each with the default model that it trains itself."""
    programs = release.install("postgres,train")
    pythons = sys.executable, programs / "python"
    bundles = loads.bundle(), loads.bundle("simulated", programs / "learntrace")

    def ask(process, name):
        print(name, file=process.stdin, flush=True)
        return float(process.stdout.readline())

    with ExitStack() as stack:
        folders = [stack.enter_context(tempfile.TemporaryDirectory()) for _ in pythons]
        processes = []
        for python, bundle, folder in zip(pythons, bundles, folders, strict=True):
            url = install(f"sqlite:///{folder}/class.db", bundle)
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            process = subprocess.Popen([python, "-P", classroom.__file__, url], **pipes)
            processes.append(stack.enter_context(process))
            names = process.stdout.readline().strip().split("|")
        for name in names:
            ours, theirs = bench.medians(*(partial(ask, one, name) for one in processes))
            bench.compare(name, ours, "version 0.1", theirs, "ms")
        starts = [
            partial(subprocess.run, [python, "-c", FIRST_CALL], cwd=folder, check=True)
            for python, folder in zip(pythons, folders, strict=True)
        ]
        ours, theirs = bench.medians(*(partial(classroom.milliseconds, one, 3) for one in starts))
        bench.compare("a new process's first call", ours, "version 0.1", theirs, "ms", "<= 0.67")


def features(bench):
    for scale in (bench.scale / 10, bench.scale):
        with tempfile.TemporaryDirectory() as folder:
            path = install(Path(folder, "class.db"), loads.bundle())
            with learntrace.connect(path, kafka="") as sdk:
                _features(bench, sdk, *classroom.fill(sdk, scale))


def _features(bench, sdk, questions, students):
    teacher = Teacher({id_: id_ for id_ in students}, course="maths")
    pages = TestClient(dashboard(sdk, lambda _: teacher))
    assess = learntrace.QuestionRule(goal="assess")
    size = f"{len(students):,} students, {len(questions):,} questions"
    for name, call in {
        "the class page": lambda: pages.get("/").raise_for_status(),
        "its CSV": lambda: pages.get("/class.csv").raise_for_status(),
        "a student's page": lambda: pages.get("/student?id=student-1").raise_for_status(),
        "the questions page": lambda: pages.get("/questions").raise_for_status(),
        "placement": lambda: sdk.next_question("student-1", rule=assess),
        "changes": sdk.changes,
        "due_students": sdk.due_students,
        "regrade_question, dry": lambda: sdk.regrade_question(
            questions[5], void=True, dry_run=True
        ),
    }.items():
        call()
        bench.report(f"{name}, {size}", classroom.milliseconds(call, 2), "ms")
    for name, call in {
        "merge_students": lambda: sdk.merge_students("student-1", into="student-2"),
        "regrade_question": lambda: sdk.regrade_question(questions[5], void=True),
        "rename_skill": lambda: sdk.rename_skill("7", "seven"),
    }.items():
        bench.report(f"{name}, {size}", 1000 * timed(call), "ms")
