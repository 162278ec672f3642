"""A mark book beside the same answers in a plain table, each through `learntrace import`."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.speed import loads
from benchmarks.speed.bench import LEARNTRACE, require_rows, timed

STUDENTS, QUESTIONS = 10_000, 200


def run(bench):
    students = bench.size(STUDENTS)
    marks = np.random.default_rng(0).integers(0, 2, (students, QUESTIONS))
    wide = pl.DataFrame(marks, [f"question-{number}" for number in range(QUESTIONS)])
    wide = wide.select(pl.format("s{}", pl.row_index()).alias("student_id"), pl.all())
    plain = wide.unpivot(index="student_id", variable_name="question_id", value_name="correct")

    def rate(path):
        with bench.database(loads.bundle()) as url:
            command = [LEARNTRACE, "import", path, "--database", url]
            seconds = timed(subprocess.run, command, check=True, capture_output=True)
            require_rows(url, marks.size)
        return marks.size / seconds

    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "wide.csv"), Path(folder, "plain.csv")
        wide.write_csv(paths[0])
        plain.sort("student_id", maintain_order=True).write_csv(paths[1])
        ours, theirs = bench.medians(*(partial(rate, path) for path in paths))
    work = f"import, {students:,} students by {QUESTIONS} questions"
    bench.compare(work, ours, "as a plain table", theirs, "answers/s", ">= 0.5")
