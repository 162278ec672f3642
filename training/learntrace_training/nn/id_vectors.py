"""Learned vectors in place of the one-hot codes that DKT and SAKT take."""

from typing import Literal

import torch
from torch import Tensor, nn

from learntrace_training.data.dataset import Dataset
from learntrace_training.network import Asked, Context, Network
from learntrace_training.settings import Settings

type Ids = Literal["skills", "questions", "both"]


class IdNetwork(Network):
    """A question's vector is that of its code, plus, unless `ids` is questions, its skills' mean.

    On skills, the code is its set of skills, since a combination is often a topic of its own.
    """

    code: Tensor

    def __init__(self, context: Context, settings: Settings, ids: Ids, width: int) -> None:
        super().__init__(context, settings)
        data = context.data
        code = _skill_sets(data) if ids == "skills" else torch.arange(data.question_count)
        self.register_buffer("code", code)
        # Beside skills a code starts at zero, so that a rare one stays close to its skills.
        spread = 0.1 if ids == "questions" else 0.0
        self.of_code = nn.Parameter(spread * torch.randn(int(code.max()) + 1, width))
        self.of_skill = (
            None if ids == "questions" else nn.Parameter(0.1 * torch.randn(data.skill_count, width))
        )

    def question_rows(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(self.code[ids], self.of_code)

    def skill_table(self) -> Tensor | None:
        return self.of_skill

    def vector(self, asked: Asked) -> Tensor:
        return asked.question + asked.skills


def _skill_sets(data: Dataset) -> Tensor:
    """A number for each question's set of skills. A lone skill needs none, and gets 0."""
    numbers: dict[tuple[int, ...], int] = {}
    codes = [
        numbers.setdefault(tuple(skills), len(numbers) + 1) if len(skills) > 1 else 0
        for skills in data.catalog.question_skills
    ]
    return torch.tensor([0, *codes])
