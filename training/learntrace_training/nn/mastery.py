"""Reads mastery off a student's state: what `predict` gives on average for a skill's questions.

Asking `predict` itself would take a call for every question, before and after every answer. This
small network learns that mean instead, as a bounded correction of the tracker's level.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from learntrace.model.steps import DAY

WIDTH = 48
MOST_CORRECTION = 3.0
PAUSES_S = [DAY / 24, 3 * DAY]


class MasteryHead(nn.Module):
    def __init__(self, student_width: int, memory_width: int, skills: int) -> None:
        super().__init__()
        self.skill_table = nn.Parameter(0.1 * torch.randn(skills, 2 * WIDTH))
        self.of_student = nn.Linear(student_width, 2 * WIDTH)
        self.of_memory = nn.Linear(memory_width, WIDTH)
        self.layers = nn.Sequential(
            nn.ReLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.ReLU(),
            out := nn.Linear(WIDTH, 2 + len(PAUSES_S)),
        )
        # It starts as the tracker: no correction, all of its fading, and none besides.
        out.weight.data *= 0.01
        out.bias.data = torch.tensor([0, 0.54] + [-4.0] * len(PAUSES_S))

    def forward(
        self, student: Tensor, memory: Tensor, skills: Tensor, lost: Tensor, skill_gaps: Tensor
    ) -> Tensor:
        """What to add to the level that a skill had before the tracker's `lost` was forgotten.

        Time enters only through terms that it makes more negative.
        """
        own, by_skill = self.of_student(_squashed(student)).split_with_sizes([WIDTH] * 2, -1)
        bias, gate = skills.split_with_sizes([WIDTH] * 2, -1)
        hidden = own + by_skill * gate + bias + self.of_memory(_squashed(memory))
        correction, rates = self.layers(hidden).split_with_sizes([1, 1 + len(PAUSES_S)], -1)
        idle = skill_gaps.relu()
        fading = torch.cat([lost, idle / (idle + torch.tensor(PAUSES_S))], -1)
        bounded: Tensor = MOST_CORRECTION * (correction / MOST_CORRECTION).tanh()
        return bounded - (softplus(rates) * fading).sum(-1, keepdim=True)


def _squashed(values: Tensor) -> Tensor:
    """A signed logarithm. onnxruntime's asinh would take nearly half of a step's time."""
    above = values.relu() + 1
    return (above / (above - values)).log()
