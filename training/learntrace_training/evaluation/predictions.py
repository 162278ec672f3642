"""Replays a history through a model, as the consumer would."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from learntrace.model.bundle import Floats
from learntrace.model.runtime import Model
from learntrace.model.state import Answer, State
from learntrace.model.steps import Ints
from learntrace_training.data.history import answers_of, catalog_of

# A chunk holds whole students, and ends at either limit.
STUDENTS_PER_CHUNK = 2048
RESPONSES_PER_CHUNK = 100_000


def predict_history(model: Model, history: pl.DataFrame) -> Floats:
    """For each row, the chance of a right answer given that student's earlier rows alone."""
    probability = np.empty(len(history), np.float32)
    for rows, runs in runs_of(history):
        probability[rows] = model.update([State() for _ in runs], runs)
    return probability


def runs_of(history: pl.DataFrame) -> Iterator[tuple[Ints, list[list[Answer]]]]:
    """Yields some students at a time: their rows, student after student, and each one's answers."""
    catalog = catalog_of(history)
    for rows, lengths in _chunks(history):
        answers = iter(answers_of(history[rows], catalog))
        yield rows, [list(islice(answers, length)) for length in lengths]


def _chunks(history: pl.DataFrame) -> Iterator[tuple[Ints, list[int]]]:
    """Yields the rows of some students, student after student, and how many each has."""
    numbered = history.select("student_id").with_row_index("row")
    students = numbered.group_by("student_id", maintain_order=True).agg("row")["row"]
    rows = students.explode().to_numpy().astype(np.int64)
    first, size, lengths = 0, 0, []
    for number, length in enumerate(students.list.len().to_list(), 1):
        lengths.append(length)
        size += length
        full = size >= RESPONSES_PER_CHUNK or len(lengths) == STUDENTS_PER_CHUNK
        if full or number == len(students):
            yield rows[first : first + size], lengths
            first, size, lengths = first + size, 0, []
