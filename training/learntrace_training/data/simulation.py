"""Simulated students, for the demo, the starter model, tests and benchmarks.

Students differ in ability, in their knack for each skill and in how fast they learn. They have
good and bad spells, stay on one skill for a while, work in sessions, and forget between them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DAY = 86_400.0
STUDENTS_AT_ONCE = 256


class SimulatedResponse(NamedTuple):
    """Its fields are arguments of `record_response`."""

    student_id: str
    question_id: str
    score: float
    skills: tuple[str, ...]
    occurred_at: datetime
    duration_s: float


@dataclass(frozen=True)
class Population:
    """How students and questions vary. Spreads are standard deviations, in logits."""

    first_try: float = 0.6
    ability_spread: float = 1.0
    knack_spread: float = 0.8
    skill_spread: float = 0.6
    question_spread: float = 0.7
    spell_spread: float = 1.0
    spell_answers: float = 10.0
    learning_per_answer: float = 0.12
    most_learning: float = 2.5
    half_life_days: float = 30.0
    answers_per_skill_visit: float = 6.0
    answers_per_session: float = 15.0
    days_between_sessions: float = 4.0
    share_with_two_skills: float = 0.2


TYPICAL = Population()


def simulate(
    students: int = 100,
    answers: int = 50,
    *,
    questions: int = 200,
    skills: int = 10,
    seed: int = 0,
    start: datetime = datetime(2020, 1, 6, 9, tzinfo=UTC),
    population: Population = TYPICAL,
) -> Iterator[SimulatedResponse]:
    """Yields `answers` responses of each student in order, student after student."""
    random = np.random.default_rng(seed)
    bank = _Bank(random, questions, min(skills, questions), population)
    tags = [tuple(sorted({f"skill-{skill}" for skill in pair})) for pair in bank.skills.tolist()]
    for first in range(0, students, STUDENTS_AT_ONCE):
        count = min(STUDENTS_AT_ONCE, students - first)
        for student, rows in enumerate(_practise(random, bank, count, answers, population), first):
            for question, score, seconds, duration_s in rows.tolist():
                yield SimulatedResponse(
                    f"student-{student}",
                    f"question-{int(question)}",
                    score,
                    tags[int(question)],
                    start + timedelta(seconds=seconds),
                    duration_s,
                )


class _Bank:
    """Question i is mainly of skill i modulo the number of skills."""

    def __init__(
        self, random: np.random.Generator, questions: int, skills: int, population: Population
    ) -> None:
        main = np.arange(questions) % skills
        has_two = random.random(questions) < population.share_with_two_skills
        self.skills = np.stack([main, np.where(has_two, (main + 1) % skills, main)], 1)
        self.questions_of_skill = np.bincount(main)
        self.ease = (
            population.first_try
            + random.normal(0, population.skill_spread, skills)[self.skills].mean(1)
            + random.normal(0, population.question_spread, questions)
        )


def _practise(
    random: np.random.Generator, bank: _Bank, students: int, answers: int, population: Population
) -> NDArray[np.float64]:
    """[students, answers, 4]: question, score, seconds since the start, duration."""
    skills = len(bank.questions_of_skill)
    talent = random.normal(0, population.ability_spread, (students, 1))
    talent = talent + random.normal(0, population.knack_spread, (students, skills))
    pace = random.gamma(2, population.learning_per_answer / 2, (students, 1))
    learnt, practised_at = np.zeros((2, students, skills))
    spell = random.normal(0, population.spell_spread, students)
    lasting = np.exp(-1 / population.spell_answers)
    topic = random.integers(skills, size=students)
    now = random.uniform(0, population.days_between_sessions * DAY, students).round()
    everyone = np.arange(students)[:, None]

    rows = np.empty((students, answers, 4))
    for step in range(answers):
        moves_on = random.random(students) < 1 / population.answers_per_skill_visit
        topic = np.where(moves_on, random.integers(skills, size=students), topic)
        question = topic + skills * random.integers(bank.questions_of_skill[topic])
        rests = random.random(students) < 1 / population.answers_per_session
        rest = rests * random.exponential(population.days_between_sessions * DAY, students)
        duration = np.ceil(random.lognormal(3.3, 0.6, students))
        now = now + rest.round() + duration
        spell = lasting * spell + random.normal(
            0, population.spell_spread * np.sqrt(1 - lasting**2), students
        )

        used = everyone, bank.skills[question]
        days = (now[:, None] - practised_at[used]) / DAY
        kept = learnt[used] * 0.5 ** (days / population.half_life_days)
        logit = (talent[used] + kept).mean(1) + spell + bank.ease[question]
        right = random.logistic(size=students) < logit
        learnt[used] = kept + pace * (1 - kept / population.most_learning)
        practised_at[used] = now[:, None]
        rows[:, step] = np.stack([question, right, now, duration], 1)
    return rows
