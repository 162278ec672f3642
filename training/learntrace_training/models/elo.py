"""The tracker alone: question difficulty, and ratings that move with each answer."""

from torch import Tensor

from learntrace_training.network import Asked, Network


class Elo(Network):
    def predict(self, state: Tensor, asked: Asked) -> Tensor:
        return asked.features.squeeze(-1)


MODEL = Elo
