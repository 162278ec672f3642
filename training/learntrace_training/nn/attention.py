"""A transformer block that looks back over a window, which is all the state that it needs."""

import torch
from pydantic import Field
from torch import Tensor, nn

from learntrace_training.settings import Settings, Share

HEADS = 4


class AttentionSettings(Settings, frozen=True):
    width: int = Field(default=64, ge=HEADS, le=1024, multiple_of=HEADS)
    window: int = Field(default=50, ge=1, le=1024, description="Answers that attention reaches.")
    dropout: Share = 0.1


class WindowAttention(nn.Module):
    """Its state is the last `window` items, oldest first, with zeros before a student's first.

    Positions are relative, a learned bias per head and age, so items stay valid as they slide.
    """

    def __init__(self, settings: AttentionSettings) -> None:
        super().__init__()
        self.width, self.window = width, window = settings.width, settings.window
        self.state_width = window * width
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        slopes = 0.5 ** torch.linspace(1, 8, HEADS)
        self.by_age = nn.Parameter(-slopes[:, None] * torch.arange(window))
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(settings.dropout)

    def read(self, state: Tensor, queries: Tensor) -> Tensor:
        """[S, Q, width]: every query sees the window as it stands."""
        return self._attend(queries, self._items(state), self.by_age.flip(1).unsqueeze(1))

    def forward(self, state: Tensor, queries: Tensor, items: Tensor) -> tuple[Tensor, Tensor]:
        """[S, T, width], where query t sees the window before item t, and the state after all."""
        steps = int(items.shape[1])
        items = torch.cat([self._items(state), items], 1)
        after = items[:, -self.window :].flatten(1)
        if steps == 1:
            return self.read(state, queries), after
        places = torch.arange(self.window + steps, device=items.device)
        age = places[self.window :, None] - places - 1
        bias = self.by_age[:, age.clamp(0, self.window - 1)]
        bias = bias.masked_fill((age < 0) | (age >= self.window), -torch.inf)
        return self._attend(queries, items, bias), after

    def _items(self, state: Tensor) -> Tensor:
        return state.reshape(-1, self.window, self.width)

    def _attend(self, queries: Tensor, items: Tensor, bias: Tensor) -> Tensor:
        query, key, value = (
            part.reshape(part.shape[0], -1, HEADS, self.width // HEADS).transpose(1, 2)
            for part in (self.query(queries), self.key(items), self.value(items))
        )
        weights = (query * (self.width // HEADS) ** -0.5 @ key.transpose(2, 3) + bias).softmax(-1)
        found = self.out((weights @ value).transpose(1, 2).flatten(2))
        mixed = self.first_norm(queries + self.dropout(found))
        result: Tensor = self.second_norm(mixed + self.dropout(self.feed_forward(mixed)))
        return result


def interaction(question: Tensor, outcome: Tensor) -> Tensor:
    """[S, T, 2 width + 1]: the question if it was answered right, if wrong, and the score."""
    score = outcome[..., :1]
    right = question * score
    return torch.cat([right, question - right, 2 * score - 1], -1)
