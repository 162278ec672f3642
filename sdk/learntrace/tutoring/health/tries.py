"""Each student's first answer to each question, as arrays."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from math import nan
from typing import NamedTuple

import numpy as np

from learntrace.model.steps import Ints
from learntrace.tutoring.logistic import Doubles


class Try(NamedTuple):
    question_id: str
    score: float
    time: float | None
    choice: str | None


class Tries(NamedTuple):
    question_ids: list[str]
    options: list[tuple[int, str]]  # a question's number, and a choice that it was given
    # These are [N].
    student: Ints
    question: Ints
    option: Ints  # -1 where no choice was recorded
    score: Doubles
    time: Doubles  # NaN where it is unknown

    def by_question(self, values: Doubles | None = None) -> Doubles:
        return np.bincount(self.question, values, len(self.question_ids)).astype(np.float64)


def first_tries(students: Iterable[Iterable[Try]], question_ids: Iterable[str]) -> Tries:
    """Each student's answers are in order. `question_ids` are included even if nobody answered."""
    questions: dict[str, int] = defaultdict(count().__next__)
    options: dict[tuple[int, str], int] = defaultdict(count().__next__)
    numbers = array("d")
    for student, answers in enumerate(students):
        seen = set()
        for question_id, score, time, choice in answers:
            if (question := questions[question_id]) not in seen:
                seen.add(question)
                option = -1 if choice is None else options[question, choice]
                numbers.extend((student, question, option, score, nan if time is None else time))
    columns = np.frombuffer(numbers).reshape(-1, 5).T
    student_of, question_of, option_of = columns[:3].astype(np.int64)
    return Tries(
        [*questions, *(one for one in question_ids if one not in questions)],
        list(options),
        student_of,
        question_of,
        option_of,
        *columns[3:].copy(),
    )
