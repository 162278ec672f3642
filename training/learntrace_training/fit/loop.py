"""The one training loop: averaged weights, and a stop when validation no longer gains."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from learntrace.types.errors import InvalidInputError
from learntrace_training.fit.batches import Batches
from learntrace_training.network import Network
from learntrace_training.settings import Settings

# On little data, batches shrink so that a pass still has this many steps.
LEAST_STEPS = 16
LEAST_GAIN = 1e-4


class Epoch(NamedTuple):
    number: int
    training_loss: float
    validation_loss: float


def fit(
    network: Network, batches: Batches, settings: Settings, say: Callable[[str], None]
) -> list[Epoch]:
    """Leaves the network with the weights that did best on the validation students."""
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    if not weights:
        return []
    responses = int(batches.data.training.sum())
    size = min(settings.batch, -(-responses // LEAST_STEPS))
    optimiser = torch.optim.AdamW(
        weights, settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    average = _Average(weights, settings.averaging * responses / size)
    epochs: list[Epoch] = []
    best_loss, best_number, best_weights = np.inf, 0, average.copy()
    for number in range(1, settings.epochs + 1):
        network.train()
        total = torch.zeros((), device=batches.device)
        for loss in batches.losses(network, size, settings.id_dropout, [settings.seed, number]):
            total += loss.detach()
            # A span of one answer may be predicted from the carried state and frozen vectors alone.
            if not loss.requires_grad:
                continue
            network.zero_grad()
            torch.autograd.backward(loss / size)
            torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
            optimiser.step()
            average.add()

        average.swap()
        epoch = Epoch(number, total.item() / responses, batches.validation(network).loss)
        average.swap()
        epochs.append(epoch)
        say("Pass {}: loss {:.4f} in training, {:.4f} in validation".format(*epoch))
        if epoch.validation_loss < best_loss - LEAST_GAIN:
            best_number = number
        if epoch.validation_loss < best_loss:
            best_loss, best_weights = epoch.validation_loss, average.copy()
        if number - best_number >= settings.patience:
            break
    if not best_number:
        raise InvalidInputError("Training diverged. Try a lower learning_rate.")
    _assign(weights, best_weights)
    return epochs


class _Average:
    """A moving average of the weights over about the last `steps` steps."""

    def __init__(self, weights: Sequence[Tensor], steps: float) -> None:
        self._weights, self._steps, self._count = weights, max(steps, 1), 0
        self._mean = [weight.detach().clone() for weight in weights]

    @torch.no_grad()
    def add(self) -> None:
        self._count += 1
        # Early on the window is shorter, so that the random start is soon forgotten.
        rate = 1 / min(self._steps, 1 + self._count / 4)
        for mean, weight in zip(self._mean, self._weights, strict=True):
            mean.lerp_(weight, rate)

    def copy(self) -> list[Tensor]:
        return deepcopy(self._mean)

    def swap(self) -> None:
        """Exchanges the network's weights with the averages."""
        current = [weight.detach().clone() for weight in self._weights]
        _assign(self._weights, self._mean)
        self._mean = current


@torch.no_grad()
def _assign(weights: Sequence[Tensor], values: Sequence[Tensor]) -> None:
    for weight, value in zip(weights, values, strict=True):
        weight.copy_(value)
