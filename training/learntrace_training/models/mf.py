"""Offline matrix factorisation. A bundle holds no students, so it serves each as a new one."""

import torch
from pydantic import Field
from torch import Tensor

from learntrace_training.features.factorisation import choose_penalty, factorise, random_start
from learntrace_training.network import Asked, Context, Network
from learntrace_training.settings import Settings, Width


class FactorisationSettings(Settings, frozen=True):
    width: Width = Field(default=16, description="Of the question and student vectors.")
    penalty: float | None = Field(default=None, gt=0, description="Lambda; else by validation.")


class Factorisation(Network):
    settings_type = FactorisationSettings
    rows: Tensor

    def __init__(self, context: Context, settings: FactorisationSettings) -> None:
        super().__init__(context, settings)
        data = context.data
        start = random_start(data, settings.width)
        self.penalty = settings.penalty or choose_penalty(
            data, data.training, start, 0, context.say
        )
        vectors, bias, _, _ = factorise(data, data.training, start, self.penalty)
        self.register_buffer("rows", torch.cat([vectors, bias[:, None]], 1))

    def question_rows(self, ids: Tensor) -> Tensor:
        return self.rows[ids]

    def predict(self, state: Tensor, asked: Asked) -> Tensor:
        return asked.question[..., -1]


MODEL = Factorisation
