"""What the producers send. Each call follows from the seed, the producer and the call's number."""

import random
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from learntrace.model.bundle import Bundle, starter_bytes

TENANTS = ("north", "south")
QUESTIONS = 200
# Long ago, so that an erasure covers all of a student's answers, whenever they are sent.
START = datetime(2020, 1, 1, tzinfo=UTC).timestamp()


class Given(NamedTuple):
    student: str
    event_id: str
    question: int
    score: float
    time: float


class Call(NamedTuple):
    kind: str  # record, retract, regrade or erase
    tenant: str
    answers: list[Given]  # a correction or an erasure has the one answer that it is about


def skills_of(question):
    return [f"k{question % 12}", *([f"m{question % 5}"] if question % 4 == 0 else [])]


class Workload(NamedTuple):
    seed: int
    producer: str
    students: int
    size: int  # answers per call

    def call(self, number):
        rng = random.Random(f"{self.seed} {self.producer} {number} kind")
        roll = rng.random()
        if number < 3 or roll > 0.2:
            return self._record(number)
        # It may be a call still to come: a correction can arrive before its response.
        other = self._record(rng.randrange(number + 3))
        if roll < 0.06:
            return other
        answer = rng.choice(other.answers)
        if answer.student.startswith("leaver"):
            return Call("erase", other.tenant, [answer])
        if roll < 0.13:
            return Call("retract", other.tenant, [answer])
        return Call("regrade", other.tenant, [answer._replace(score=0.25)])

    def _record(self, number):
        rng = random.Random(f"{self.seed} {self.producer} {number}")
        answers = []
        for index in range(self.size):
            roll = rng.random()
            if roll < (0.3 if self.size == 1 else 0.01):
                student = f"leaver-{rng.randrange(self.students // 10)}"
            elif roll > (0.7 if self.size == 1 else 0.97):
                student = f"shared-{rng.randrange(self.students // 5)}"
            else:
                student = f"{self.producer}-{rng.randrange(self.students)}"
            late = rng.random() < 0.02
            time = START + 3600 * (number + index / self.size) * (rng.random() if late else 1)
            event_id = f"{self.producer}-{number}-{index}"
            score = float(rng.random() < 0.65)
            answers.append(Given(student, event_id, rng.randrange(QUESTIONS), score, round(time)))
        return Call("record", rng.choice(TENANTS), answers)


def other_bundle(seed):
    """The starter's graphs, with half the questions known and each of another difficulty."""
    starter, known = Bundle.from_bytes(starter_bytes()), QUESTIONS // 2
    table = starter.question_table.repeat(known + 1, axis=0)
    table[1:, 0] += np.random.default_rng(seed).normal(size=known)
    vocabulary = {
        "questions": [f"q{number}" for number in range(known)],
        "question_skills": [[]] * known,
    }
    manifest = starter.manifest.model_copy(update=vocabulary)
    return replace(starter, manifest=manifest, question_table=table).to_bytes()
