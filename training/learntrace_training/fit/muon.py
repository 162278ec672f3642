"""The Muon optimiser (Jordan et al., 2024): momentum, made orthogonal before each step.

torch's own works in bfloat16, which most CPUs have to emulate.
"""

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
# A quintic that takes every singular value to about 1 in five rounds.
COEFFICIENTS, ROUNDS = (3.4445, -4.7750, 2.0315), 5


def layer_matrices(network: nn.Module) -> list[nn.Parameter]:
    """The weights that suit Muon: not tables per id, biases or single rows."""
    return [
        weight
        for layer in network.modules()
        if isinstance(layer, nn.Linear | nn.RNNBase)
        for weight in layer.parameters()
        if weight.requires_grad and weight.ndim == 2 and min(weight.shape) > 1
    ]


class Muon:
    def __init__(self, weights: list[nn.Parameter], rate: float, weight_decay: float) -> None:
        self._rate, self._weight_decay = rate, weight_decay
        self._momenta = [(weight, torch.zeros_like(weight)) for weight in weights]

    @torch.no_grad()
    def step(self) -> None:
        for weight, momentum in self._momenta:
            if weight.grad is not None:
                ahead = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
                # This scale gives steps of AdamW's size, so that one learning rate serves both.
                rate = self._rate * 0.2 * max(weight.shape) ** 0.5
                weight.mul_(1 - self._rate * self._weight_decay).sub_(
                    _orthogonal(ahead), alpha=rate
                )


def _orthogonal(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    linear, cubic, quintic = COEFFICIENTS
    matrix = matrix / (matrix.square().sum().sqrt() + 1e-7)
    for _ in range(ROUNDS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix
