"""Online matrix factorisation: the student's vector and bias are refitted with each answer."""

import torch
from torch import Tensor

from learntrace_training.features.factorisation import BIAS_PENALTY
from learntrace_training.models.mf import Factorisation, FactorisationSettings
from learntrace_training.network import Asked, Context


class OnlineFactorisation(Factorisation):
    """One Newton step on the factorisation's objective stands in for a refit from the start.

    The state is the student's parameters, then the curvature that their answers have given each.
    """

    prior: Tensor

    def __init__(self, context: Context, settings: FactorisationSettings) -> None:
        super().__init__(context, settings)
        self.widths = [settings.width + 1] * 2
        self.state_width = sum(self.widths)
        penalties = torch.tensor([self.penalty] * settings.width + [BIAS_PENALTY])
        self.register_buffer("prior", 2 * penalties)

    def predict(self, state: Tensor, asked: Asked) -> Tensor:
        student, _ = state.unsqueeze(1).split_with_sizes(self.widths, -1)
        return (student * _features(asked)).sum(-1) + super().predict(state, asked)

    def forward(self, state: Tensor, asked: Asked, outcome: Tensor) -> tuple[Tensor, Tensor]:
        student, curvature = state.split_with_sizes(self.widths, -1)
        features, logits = _features(asked), []
        for step in range(int(outcome.shape[1])):
            feature, bias = features[:, step], asked.question[:, step, -1:]
            logits.append((student * feature).sum(-1, keepdim=True) + bias)
            expected = logits[-1].sigmoid()
            spread, reach = expected * (1 - expected), feature / (self.prior + curvature)
            damping = 1 + spread * (reach * feature).sum(-1, keepdim=True)
            student = student + reach * (outcome[:, step, :1] - expected) / damping
            curvature = curvature + spread * feature.square()
        return torch.cat(logits, 1), torch.cat([student, curvature], -1)


def _features(asked: Asked) -> Tensor:
    """What the student's parameters multiply: the question's vector, and 1 for their bias."""
    vector, bias = asked.question[..., :-1], asked.question[..., -1:]
    return torch.cat([vector, torch.ones_like(bias)], -1)


MODEL = OnlineFactorisation
