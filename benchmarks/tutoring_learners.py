"""A course, and learners whose true knowledge we can see.

They are unlike the students that the starter was fitted on, who gain a little from every answer,
whatever the question, and have no prerequisites.
"""

from abc import ABC, abstractmethod
from math import exp, log
from random import Random
from typing import NamedTuple

SKILLS = 12
QUESTIONS_PER_SKILL = 20
KNOWN_AT_FIRST = 0.3  # the chance of knowing a skill already, if its prerequisites are known
UNPREPARED = 0.2  # how much of the usual learning happens while a prerequisite is not known


class Item(NamedTuple):
    id: str
    skill: int
    difficulty: float  # in logits


class Course:
    """A skill's prerequisites come before it in the numbering."""

    def __init__(self, random: Random, with_prerequisites: bool) -> None:
        self.needs = [
            random.sample(range(skill), random.randint(1, 2)) if skill > 2 else []
            for skill in range(SKILLS)
        ]
        if not with_prerequisites:
            self.needs = [[] for _ in self.needs]
        self.items = [
            Item(f"{skill}-{number}", skill, random.gauss(0, 0.8))
            for skill in range(SKILLS)
            for number in range(QUESTIONS_PER_SKILL)
        ]


class Learner(ABC):
    def __init__(self, course: Course, seed: str) -> None:
        self.course, self.random = course, Random(seed)
        self.pace = [self.random.lognormvariate(0, 0.4) for _ in range(SKILLS)]
        self.known: set[int] = set()
        for skill, needs in enumerate(course.needs):
            if self.known.issuperset(needs) and self.random.random() < KNOWN_AT_FIRST:
                self.known.add(skill)

    def answer(self, item: Item) -> bool:
        chance = self.chance(item)
        prepared = self.known.issuperset(self.course.needs[item.skill])
        self.learn(item.skill, chance, self.pace[item.skill] * (1 if prepared else UNPREPARED))
        return self.random.random() < chance

    @abstractmethod
    def chance(self, item: Item) -> float: ...

    @abstractmethod
    def learn(self, skill: int, chance: float, pace: float) -> None: ...


class Sudden(Learner):
    """As in Bayesian knowledge tracing: guesses until the skill clicks, and then rarely slips."""

    def chance(self, item: Item) -> float:
        return _sigmoid(_logit(0.92 if item.skill in self.known else 0.25) - item.difficulty)

    def learn(self, skill: int, chance: float, pace: float) -> None:
        if self.random.random() < 0.12 * pace:
            self.known.add(skill)


class Gradual(Learner):
    """Gains most from a question with even odds. Knows a skill at 85% on its typical question."""

    def __init__(self, course: Course, seed: str) -> None:
        super().__init__(course, seed)
        self.level = [
            2.5 if skill in self.known else min(1.5, self.random.gauss(-0.7, 0.7))
            for skill in range(SKILLS)
        ]

    def chance(self, item: Item) -> float:
        return _sigmoid(self.level[item.skill] - item.difficulty)

    def learn(self, skill: int, chance: float, pace: float) -> None:
        self.level[skill] += 0.3 * pace * 4 * chance * (1 - chance)
        if self.level[skill] >= _logit(0.85):
            self.known.add(skill)


def _sigmoid(logit: float) -> float:
    return 1 / (1 + exp(-logit))


def _logit(chance: float) -> float:
    return log(chance / (1 - chance))
