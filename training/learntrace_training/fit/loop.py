"""The one training loop: averaged weights, and a stop when validation no longer gains."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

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
    window, steps = max(settings.averaging * responses / size, 1), 0
    average = best = parameters_to_vector(weights).detach()
    epochs: list[Epoch] = []
    best_loss, best_number = np.inf, 0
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
            steps += 1
            # Early on the window is shorter, so that the random start is soon forgotten.
            rate = 1 / min(window, 1 + steps / 4)
            average = average.lerp(parameters_to_vector(weights).detach(), rate)

        latest = parameters_to_vector(weights).detach()
        _assign(weights, average)
        epoch = Epoch(number, total.item() / responses, batches.validation(network).loss)
        _assign(weights, latest)
        epochs.append(epoch)
        say("Pass {}: loss {:.4f} in training, {:.4f} in validation".format(*epoch))
        if epoch.validation_loss < best_loss - LEAST_GAIN:
            best_number = number
        if epoch.validation_loss < best_loss:
            best_loss, best = epoch.validation_loss, average
        if number - best_number >= settings.patience:
            break
    if not best_number:
        raise InvalidInputError("Training diverged. Try a lower learning_rate.")
    _assign(weights, best)
    return epochs


@torch.no_grad()
def _assign(weights: Sequence[Tensor], values: Tensor) -> None:
    parts = values.split_with_sizes([weight.numel() for weight in weights])
    for weight, part in zip(weights, parts, strict=True):
        weight.copy_(part.view_as(weight))
