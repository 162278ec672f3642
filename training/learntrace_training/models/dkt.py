"""Deep knowledge tracing: a recurrent network over skills, or question ids, and responses."""

import torch
from torch import Tensor, nn

from learntrace_training.network import Asked, Context
from learntrace_training.nn.cells import CellName, make_cell
from learntrace_training.nn.id_vectors import IdNetwork, Ids
from learntrace_training.settings import Settings, Share, Width


class DktSettings(Settings, frozen=True):
    ids: Ids = "skills"
    cell: CellName = "lstm"
    width: Width = 64
    dropout: Share = 0.2


class Dkt(IdNetwork):
    settings_type = DktSettings

    def __init__(self, context: Context, settings: DktSettings) -> None:
        # An id's vector is its input if wrong, its input if right, and its row of the output layer.
        self.parts = [settings.width] * 3 + [1]
        super().__init__(context, settings, settings.ids, sum(self.parts))
        self.cell = make_cell(settings.cell, settings.width + 1, settings.width)
        self.state_width, self.dropout = self.cell.state_width, nn.Dropout(settings.dropout)

    def predict(self, state: Tensor, asked: Asked) -> Tensor:
        _, _, weights, bias = self.vector(asked).split_with_sizes(self.parts, -1)
        return _logits(self.cell.view(state), weights, bias)

    def forward(self, state: Tensor, asked: Asked, outcome: Tensor) -> tuple[Tensor, Tensor]:
        wrong, right, weights, bias = self.vector(asked).split_with_sizes(self.parts, -1)
        score = outcome[..., :1]
        answer = torch.cat([wrong + score * (right - wrong), 2 * score - 1], -1)
        students, state = self.cell(state, answer)
        return _logits(self.dropout(students), weights, bias), state


def _logits(student: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    return (student * weights).sum(-1) + bias.squeeze(-1)


MODEL = Dkt
