"""Sequence layers that keep all they remember in one row per student."""

from typing import Literal

import torch
from torch import Tensor, nn

type CellName = Literal["lstm", "gru", "rnn", "attention"]


class Cell(nn.Module):
    """Reads a student's inputs in turn. Its view is what it makes of those read so far."""

    state_width: int

    def view(self, state: Tensor) -> Tensor:
        """[S, 1, width]"""
        raise NotImplementedError

    def advance(self, state: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The views [S, T, width] after each of the inputs [S, T, ...], and the final state."""
        raise NotImplementedError

    def lengthen_memory(self) -> None:
        """Starts the cell off able to remember hundreds of answers, if it has a way to."""

    def forward(self, state: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The views before each of the inputs, and the final state."""
        after, final = self.advance(state, inputs)
        if inputs.shape[1] == 1:
            return self.view(state), final
        return torch.cat([self.view(state), after[:, :-1]], 1), final


def make_cell(name: CellName, inputs: int, width: int) -> Cell:
    if name == "attention":
        return AttentionMemory(inputs, width)
    if name == "lstm":
        return Lstm(inputs, width)
    return Recurrent((nn.GRU if name == "gru" else nn.RNN)(inputs, width, batch_first=True))


class Recurrent(Cell):
    def __init__(self, layer: nn.RNNBase) -> None:
        super().__init__()
        self.layer, self.state_width = layer, layer.hidden_size

    def view(self, state: Tensor) -> Tensor:
        return state.unsqueeze(1)

    def advance(self, state: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
        views, hidden = self.layer(inputs, state.unsqueeze(0).contiguous())
        return views, hidden.squeeze(0)


class Lstm(Cell):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.layer = nn.LSTM(inputs, width, batch_first=True)
        self.width, self.state_width = width, 2 * width

    @torch.no_grad()
    def lengthen_memory(self) -> None:
        """The forget gates start at memories of 2 to 150 answers; the longer, the less gets in."""
        input_gate, forget_gate, _, _ = self.layer.get_parameter("bias_ih_l0").view(4, -1)
        forget_gate.copy_(torch.linspace(0, 5, self.width))
        input_gate.copy_(-forget_gate / 2)

    def view(self, state: Tensor) -> Tensor:
        return state[:, : self.width].unsqueeze(1)

    def advance(self, state: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = state.unsqueeze(0).split_with_sizes([self.width] * 2, -1)
        views, final = self.layer(inputs, (hidden.contiguous(), cell.contiguous()))
        return views, torch.cat(final, -1).squeeze(0)


class AttentionMemory(Cell):
    """Attends from the latest input over a window of inputs. Its state is its view, then those."""

    def __init__(self, inputs: int, width: int, window: int = 24, slot: int = 32) -> None:
        super().__init__()
        self.width, self.window, self.slot = width, window, slot
        self.state_width = width + window * slot
        self.store, self.query = nn.Linear(inputs, slot), nn.Linear(slot, 2 * slot)
        self.recency = nn.Parameter(torch.linspace(0, -2, window) * torch.tensor([[0.2], [3.0]]))
        self.out = nn.Sequential(nn.Linear(3 * slot, width), nn.Tanh())

    def view(self, state: Tensor) -> Tensor:
        return state[:, : self.width].unsqueeze(1)

    def advance(self, state: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
        steps, latest = inputs.shape[1], self.store(inputs)
        kept = state[:, self.width :].reshape(-1, self.window, self.slot)
        slots = torch.cat([kept, latest], 1)
        places = torch.arange(self.window + int(steps), device=inputs.device)
        age = places[self.window :, None] - places
        outside = (age < 0) | (age >= self.window)
        bias = self.recency[:, age.clamp(0, self.window - 1)].masked_fill(outside, -1e4)
        queries = (self.query(latest) * self.slot**-0.5).split_with_sizes([self.slot] * 2, -1)
        reads = [
            (query @ slots.transpose(1, 2) + recency).softmax(-1) @ slots
            for query, recency in zip(queries, bias, strict=True)
        ]
        views = self.out(torch.cat([latest, *reads], -1))
        return views, torch.cat([views[:, -1], slots[:, -self.window :].flatten(1)], 1)
