"""The skills of the course, and its questions from questions.csv."""

import csv
from pathlib import Path
from random import Random
from typing import NamedTuple

from learntrace import Skill

SKILLS = [
    Skill("parts", name="Parts of a whole"),
    Skill("equivalent", name="Equivalent fractions", prerequisites=["parts"]),
    Skill("compare", name="Comparing", prerequisites=["equivalent"]),
    Skill("add", name="Adding and subtracting", prerequisites=["equivalent"]),
    Skill("multiply", name="Multiplying", prerequisites=["equivalent"]),
    Skill("divide", name="Dividing", prerequisites=["multiply"]),
]
SKILL_NAMES = {skill.skill: skill.name for skill in SKILLS}


class Question(NamedTuple):
    id: str
    skills: list[str]
    text: str
    answer: str
    choices: list[str]


def _question(id: str, skills: str, text: str, answer: str, wrong: str) -> Question:
    choices = [answer, *wrong.split("|")]
    Random(id).shuffle(choices)
    return Question(id, skills.split("|"), text, answer, choices)


with Path(__file__).with_name("questions.csv").open(encoding="utf-8", newline="") as file:
    QUESTIONS = {row["id"]: _question(**row) for row in csv.DictReader(file)}
