"""How long an answer took, for models that read effort in it."""

import torch
from torch import Tensor

from learntrace_training.data.dataset import Dataset, Doubles

SHORTEST_BREAK_S = 600.0


def slowness_of(duration_s: Tensor, gap: Tensor, usual_time: Tensor) -> tuple[Tensor, Tensor]:
    """The log time spent less the question's usual one, or 0. Also 1 where it was measured."""
    spent, measured = _log_time_spent(duration_s, gap)
    return (spent - usual_time) * measured, measured


def log_times_spent(data: Dataset) -> tuple[Doubles, Doubles]:
    """On every response, and 1 where it was measured."""
    times = map(torch.from_numpy, (data.steps.outcome[:, 1], data.steps.gap))
    spent, measured = _log_time_spent(*times)
    return spent.double().numpy(), measured.double().numpy()


def _log_time_spent(duration_s: Tensor, gap: Tensor) -> tuple[Tensor, Tensor]:
    """On an answer: its duration, or else the gap before it. Also 1 where that means anything."""
    spent = torch.where(duration_s > 0, duration_s, gap)
    return spent.clamp(min=1).log(), ((spent > 0) & (spent < SHORTEST_BREAK_S)).float()
