"""From ids to the rows of a model's tables."""

import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

# Questions without skills count towards this one.
OVERALL = "overall"


def question_key(question_id: str) -> int:
    """Lets a model notice a repeat of any question, known or not. It is exact as a float32."""
    return zlib.crc32(question_id.encode()) % 0xFFFFFF + 1


def subject_of(*names: str) -> int:
    """The number that answers are tallied under. It is exact as a float64."""
    return int.from_bytes(blake2b("\0".join(names).encode(), digest_size=7).digest()) >> 4


class KnownQuestion(NamedTuple):
    row: int  # 0 if the model has not seen the question
    key: int
    skills: tuple[str, ...]  # never empty
    skill_rows: tuple[int, ...]
    subjects: tuple[int, int]  # of its skills together, and its own


class Vocabulary:
    def __init__(
        self, questions: Sequence[str], skills: Sequence[str], question_skills: Sequence[list[int]]
    ) -> None:
        self.question_rows = {question: row for row, question in enumerate(questions, 1)}
        self.skill_rows = {skill: row for row, skill in enumerate(skills, 1)}
        self._skills = skills
        self._question_skills = question_skills
        self.look_up = lru_cache(maxsize=100_000)(self._look_up)

    def renamed(self, names: Mapping[str, str]) -> Vocabulary:
        """A skill keeps its row under a new name. Of two that merge, the one that stays does."""
        skills = [names.get(skill, skill) for skill in self._skills]
        new = Vocabulary(list(self.question_rows), skills, self._question_skills)
        new.skill_rows |= {
            skill: row for skill, row in self.skill_rows.items() if skill not in names
        }
        return new

    def _look_up(self, question_id: str, skills: tuple[str, ...]) -> KnownQuestion:
        """Uses the given skills, else those that the model was trained with, else `OVERALL`."""
        row = self.question_rows.get(question_id, 0)
        if row and not skills:
            skills = tuple(dict.fromkeys(self._skills[at] for at in self._question_skills[row - 1]))
        skills = skills or (OVERALL,)
        skill_rows = tuple(self.skill_rows.get(skill, 0) for skill in skills)
        subjects = subject_of("skills", *skills), subject_of("question", question_id)
        return KnownQuestion(row, question_key(question_id), skills, skill_rows, subjects)
