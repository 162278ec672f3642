"""Times `next_question` over 20,000 questions, and the views of a class of 300 on 100 skills.

python -m benchmarks.tutoring_speed [--database URL] [--bundle FILE] [--scale N]
"""

import time
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from uuid import uuid4

import learntrace
from learntrace import Question, Response, Skill
from learntrace.engine.tracer import Tracer

SKILLS = 100
ANSWERS_PER_SKILL = 3
HISTORY = 1000
REPEATS = 20


def fill(sdk: learntrace.Client, questions: list[str], students: list[str]) -> None:
    """Every student has practised every skill. One question in five has two skills."""
    random = Random(0)
    sdk.register_questions(
        Question(question, {at % SKILLS, (at + (random.random() < 0.2)) % SKILLS})
        for at, question in enumerate(questions)
    )
    sdk.register_skills(Skill(at, prerequisites=[at - 50]) for at in range(50, SKILLS))
    lengths = dict.fromkeys(students, ANSWERS_PER_SKILL * SKILLS) | {"veteran": HISTORY}
    for student, length in lengths.items():
        sdk.record_responses(
            Response(student, question, correct=random.random() < 0.7)
            for question in questions[:length]
        )


def report(name: str, call: Callable[[], object]) -> None:
    wall, cpu = [], []
    for _ in range(REPEATS + 1):
        started, used = time.perf_counter(), time.process_time()
        call()
        wall.append(1000 * (time.perf_counter() - started))
        cpu.append(1000 * (time.process_time() - used))
    figures = wall[0], median(wall[1:]), quantiles(wall[1:], n=20)[-1], median(cpu[1:])
    print(f"| {name} | " + " | ".join(f"{figure:.1f}" for figure in figures) + " |")


def measure(database: str | Path, bundle: Path | None, scale: int) -> None:
    questions = [f"question-{number}" for number in range(20_000 * scale)]
    students = [f"student-{number}" for number in range(300 * scale)]
    with learntrace.connect(database, kafka="", tenant=f"benchmark-{uuid4().hex}") as sdk:
        if bundle:
            with Tracer.open(database) as tracer:
                tracer.models.activate(sdk.tenant, bundle.read_bytes())
        fill(sdk, questions, students)
        bank, size = f"{len(questions):,}", f"{len(students):,} students by {SKILLS} skills"
        print("| call, in ms | first | median | 95th percentile | median CPU |")
        print("| --- | --- | --- | --- | --- |")
        for name, call in {
            f"`next_question`, catalog of {bank}": lambda: sdk.next_question("veteran"),
            f"`next_question`, {bank} candidates": lambda: sdk.next_question("veteran", questions),
            "`next_question`, 200 candidates": lambda: sdk.next_question(
                "veteran", questions[:200]
            ),
            f"`next_questions`, 20 of {bank}": lambda: sdk.next_questions("veteran", count=20),
            f"`class_mastery`, {size}": lambda: sdk.class_mastery(students),
            f"`stuck`, {size}": lambda: sdk.stuck(students),
            f"`history`, {HISTORY:,} answers": lambda: sdk.history("veteran"),
            f"`due_for_review`, {HISTORY:,} answers": lambda: sdk.due_for_review("veteran"),
        }.items():
            report(name, call)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--database", help="a migrated scratch database; else a temporary SQLite")
    parser.add_argument("--bundle", type=Path, help="a model to use instead of the starter")
    parser.add_argument("--scale", type=int, default=1, help="times the questions and students")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        database = arguments.database or Path(folder) / "learntrace.db"
        measure(database, arguments.bundle, arguments.scale)


if __name__ == "__main__":
    main()
