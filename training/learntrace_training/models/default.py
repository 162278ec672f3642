"""The default: a small DynEmb-like network that reads running evidence.

It corrects the tracker's logit. docs/evidence/default-model.md says what each ingredient adds.
"""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from learntrace_training.data.dataset import Dataset
from learntrace_training.features.cooccurrence import cooccurrence_vectors
from learntrace_training.features.evidence import FEATURES, Evidence
from learntrace_training.network import Asked, Context, Network
from learntrace_training.nn.cells import Lstm
from learntrace_training.settings import Settings, Share, Width

# The most answered questions get a vector of their own, if they have enough responses.
OWN_VECTOR_RESPONSES, MOST_OWN_VECTORS = 40, 10_000

type Ingredient = Literal["profile", "student", "skills", "repeats", "correlated", "cooccurrence"]


class DefaultSettings(Settings, frozen=True):
    width: Width = 40
    head: Width = 64
    cooccurrence_width: Width = 96
    dropout: Share = 0.3
    without: Ingredient | None = Field(default=None, description="Left out, to see what it adds.")
    learning_rate: float = Field(default=4e-3, gt=0, le=1)
    weight_decay: float = Field(default=0.1, ge=0)
    averaging: float = Field(default=2.0, ge=0)
    id_dropout: Share = 0.2
    span: int = Field(default=200, ge=1)


class Default(Network):
    settings_type = DefaultSettings
    tracker_type = Evidence
    low: Tensor
    high: Tensor
    mean: Tensor
    scale: Tensor
    cooccurrence: Tensor
    own_row: Tensor

    def __init__(self, context: Context, settings: DefaultSettings) -> None:
        super().__init__(context, settings)
        data, features, width = context.data, context.features, settings.width
        used = [group != settings.without for group, size in FEATURES.items() for _ in range(size)]
        # Features are held to their range in training, so a model that saw no times ignores them.
        self.low, self.high = map(nn.Buffer, features.aminmax(dim=0))
        self.mean = nn.Buffer(features.mean(0))
        self.scale = nn.Buffer(torch.tensor(used) / (features.std(0) + 0.01))
        vectors = cooccurrence_vectors(data, settings.cooccurrence_width, settings.seed)
        weight = 0 if settings.without == "cooccurrence" else 2
        self.cooccurrence = nn.Buffer(torch.from_numpy(vectors) * weight)
        self.own_row = nn.Buffer(_own_rows(data))

        self.own = nn.Embedding(int(self.own_row.max()) + 1, width, padding_idx=0)
        self.own.weight.data *= 0.1
        self.of_skill = nn.Parameter(0.1 * torch.randn(data.skill_count, width))
        self.of_cooccurrence = nn.Linear(settings.cooccurrence_width, width, bias=False)
        self.of_features = nn.Linear(len(used), width)
        self.cell = Lstm(2 * width + 2, width)
        self.cell.lengthen_memory()
        self.hidden = nn.Linear(3 * width + len(used), settings.head)
        self.out = nn.Linear(settings.head, 1)
        self.out.weight.data *= 0.1
        self.state_width, self.dropout = self.cell.state_width, nn.Dropout(settings.dropout)
        if data.is_small_class:  # the tracker is left uncorrected
            self.requires_grad_(False)
            self.out.weight.zero_()
            self.out.bias.zero_()

    def question_rows(self, ids: Tensor) -> Tensor:
        rows: Tensor = self.own(self.own_row[ids]) + self.of_cooccurrence(self.cooccurrence[ids])
        return rows

    def skill_table(self) -> Tensor:
        return self.of_skill

    def predict(self, state: Tensor, asked: Asked) -> Tensor:
        question, features = self._read(asked)
        return self._logits(asked, self.cell.view(state).expand_as(question), question, features)

    def forward(self, state: Tensor, asked: Asked, outcome: Tensor) -> tuple[Tensor, Tensor]:
        question, features = self._read(asked)
        score = outcome[..., :1]
        error = 2 * (score - asked.features[..., :1].sigmoid())
        students, state = self.cell(
            state, torch.cat([question, question * error, error, score], -1)
        )
        return self._logits(asked, students, question, features), state

    def _read(self, asked: Asked) -> tuple[Tensor, Tensor]:
        """The question's vector, and the standardised features."""
        features = (asked.features.clamp(self.low, self.high) - self.mean) * self.scale
        return self.dropout(asked.question + asked.skills) + self.of_features(features), features

    def _logits(self, asked: Asked, student: Tensor, question: Tensor, features: Tensor) -> Tensor:
        student = self.dropout(student)
        hidden = self.hidden(torch.cat([student, student * question, question, features], -1))
        logits: Tensor = asked.features[..., :1] + self.out(self.dropout(hidden.relu()))
        return logits.squeeze(-1)


def _own_rows(data: Dataset) -> Tensor:
    """For each question its row among the trained vectors, or 0."""
    common = data.common_questions(OWN_VECTOR_RESPONSES, MOST_OWN_VECTORS)
    rows = torch.zeros(data.question_count, dtype=torch.int64)
    rows[common] = torch.arange(1, len(common) + 1)
    return rows


MODEL = Default
