"""How long an answer took, for models that read effort in it."""

import torch
from torch import Tensor

from learntrace_training.dataset import Dataset, Doubles

SHORTEST_BREAK_S = 600.0


def log_time_spent(duration_s: Tensor, gap: Tensor) -> tuple[Tensor, Tensor]:
    """On an answer: its duration, or else the gap before it. Also 1 where that means anything."""
    spent = torch.where(duration_s > 0, duration_s, gap)
    return spent.clamp(min=1).log(), ((spent > 0) & (spent < SHORTEST_BREAK_S)).float()


def log_times_spent(data: Dataset) -> tuple[Doubles, Doubles]:
    """The same for every response."""
    times = map(torch.from_numpy, (data.steps.outcome[:, 1], data.steps.gap))
    spent, measured = log_time_spent(*times)
    return spent.double().numpy(), measured.double().numpy()
