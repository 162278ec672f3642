"""The one training loop: averaged weights, and a stop when validation no longer gains."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from learntrace.errors import InvalidInputError
from learntrace.model.steps import Ints
from learntrace_training.batches import Batches
from learntrace_training.muon import Muon, layer_matrices
from learntrace_training.network import Network
from learntrace_training.settings import Settings

# On little data, batches shrink so that a pass still has this many steps.
LEAST_STEPS = 16
LEAST_GAIN = 1e-4


class Epoch(NamedTuple):
    number: int
    training_loss: float
    validation_loss: float


class Trainer:
    def __init__(self, network: Network, batches: Batches, settings: Settings) -> None:
        self._network, self._batches, self._settings = network, batches, settings
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        responses = int(batches.data.training.sum())
        self._size = min(settings.batch, -(-responses // LEAST_STEPS))
        self._average = _Average(self._weights, settings.averaging * responses / self._size)

    def fit(self, say: Callable[[str], None]) -> list[Epoch]:
        """Leaves the network with the weights that did best on the validation students."""
        if not self._weights:
            return []
        average, learners = self._average, np.flatnonzero(self._batches.data.student_fold > 0)
        epochs: list[Epoch] = []
        best_loss, best_number, best_weights = np.inf, 0, average.copy()
        for number in range(1, self._settings.epochs + 1):
            training_loss = self._pass(learners, number)
            average.swap()
            loss = binary_cross_entropy_with_logits(*self._batches.validation(self._network)).item()
            average.swap()
            epochs.append(Epoch(number, training_loss, loss))
            say("Pass {}: loss {:.4f} in training, {:.4f} in validation".format(*epochs[-1]))
            if loss < best_loss - LEAST_GAIN:
                best_number = number
            if loss < best_loss:
                best_loss, best_weights = loss, average.copy()
            if number - best_number >= self._settings.patience:
                break
        if not best_number:
            raise InvalidInputError("Training diverged. Try a lower learning_rate.")
        _assign(self._weights, best_weights)
        return epochs

    def close(self, passes_so_far: int, say: Callable[[str], None]) -> None:
        """Learns from the validation students too, who have then no more to say of the model."""
        passes = min(self._settings.closing_passes, passes_so_far // 3)
        if not passes:
            return
        everyone = np.arange(len(self._batches.data.lengths))
        self._average.restart()
        for number in range(1, passes + 1):
            loss = self._pass(everyone, self._settings.epochs + number)
            say(f"Closing pass {number}, on all students: loss {loss:.4f}")
        self._average.swap()

    @cached_property
    def _optimisers(self) -> tuple[torch.optim.AdamW, Muon]:
        matrices = layer_matrices(self._network) if self._settings.optimiser == "muon" else []
        others = [weight for weight in self._weights if all(weight is not m for m in matrices)]
        rate, decay = self._settings.learning_rate, self._settings.weight_decay
        adam = torch.optim.AdamW(others, rate, weight_decay=decay, fused=True)
        return adam, Muon(matrices, rate, decay)

    def _pass(self, students: Ints, number: int) -> float:
        """One pass over the students' responses. Returns its mean loss."""
        network, batches, settings = self._network, self._batches, self._settings
        network.train()
        total = torch.zeros((), device=batches.device)
        for logits, scores in batches.shuffled(
            network, students, self._size, settings.id_dropout, [settings.seed, number]
        ):
            loss = binary_cross_entropy_with_logits(logits, scores) * len(scores)
            total += loss.detach()
            # A span of one answer may be predicted from the carried state and frozen vectors alone.
            if not loss.requires_grad:
                continue
            network.zero_grad()
            torch.autograd.backward(loss / self._size)
            torch.nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
            for optimiser in self._optimisers:
                optimiser.step()
            self._average.add()
        network.eval()
        return total.item() / int(batches.data.lengths[students].sum())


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

    def restart(self) -> None:
        """Goes on from the network's weights as they are."""
        self._mean = [weight.detach().clone() for weight in self._weights]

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
