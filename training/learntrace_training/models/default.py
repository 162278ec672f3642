"""The default: a few small DynEmb-like networks that read running evidence, and are averaged.

Each corrects the tracker's logit. docs/default-model.md says what each ingredient adds.
"""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from learntrace_training.data.dataset import FOLDS, Dataset
from learntrace_training.features.evidence import CLUES, Evidence
from learntrace_training.features.profiles import company_vectors
from learntrace_training.network import Asked, Context, Network
from learntrace_training.nn.cells import Dropout, Lstm
from learntrace_training.settings import Optimiser, Settings, Share, Width

# The most answered questions get a vector of their own, if they have enough responses.
OWN_VECTOR_RESPONSES, MOST_OWN_VECTORS = 40, 10_000

Ingredient = Literal[
    "profile", "student", "skills", "repeats", "partners", "habits", "effort", "company"
]


class DefaultSettings(Settings, frozen=True):
    members: int = Field(default=3, ge=1, le=FOLDS)
    width: Width = 40
    head: Width = 64
    company_width: Width = 96
    dropout: Share = 0.3
    without: Ingredient | None = Field(default=None, description="Left out, to see what it adds.")
    optimiser: Optimiser = "muon"
    learning_rate: float = Field(default=4e-3, gt=0, le=1)
    weight_decay: float = Field(default=0.5, ge=0)
    averaging: float = Field(default=2.0, ge=0)
    id_dropout: Share = 0.2
    span: int = Field(default=200, ge=1)

    @property
    def validation_folds(self) -> int:
        return self.members


class Member(nn.Module):
    def __init__(self, clues: int, settings: DefaultSettings) -> None:
        super().__init__()
        width = settings.width
        self.cell = Lstm(2 * width + 2, width)
        self.cell.lengthen_memory()
        self.dropout = Dropout(settings.dropout)
        self.hidden, self.out = (
            nn.Linear(3 * width + clues, settings.head),
            nn.Linear(settings.head, 1),
        )
        self.out.weight.data *= 0.1

    def judge(self, student: Tensor, question: Tensor, clues: Tensor) -> Tensor:
        student = self.dropout(student)
        hidden = self.hidden(torch.cat([student, student * question, question, clues], -1))
        correction: Tensor = self.out(self.dropout(hidden.relu()))
        return correction


class Default(Network):
    settings_type = DefaultSettings
    tracker_type = Evidence
    low: Tensor
    high: Tensor
    mean: Tensor
    scale: Tensor
    company: Tensor
    own_row: Tensor

    def __init__(self, context: Context, settings: DefaultSettings) -> None:
        super().__init__(context, settings)
        data, clues = context.data, context.clues
        used = [group != settings.without for group, width in CLUES.items() for _ in range(width)]
        # Clues are held to their range in training. So a model that never saw times ignores them.
        self.low, self.high = map(nn.Buffer, clues.aminmax(dim=0))
        self.mean = nn.Buffer(clues.mean(0))
        self.scale = nn.Buffer(torch.tensor(used) / (clues.std(0) + 0.01))
        company = torch.from_numpy(company_vectors(data, settings.company_width, settings.seed))
        self.company = nn.Buffer(company * (0 if settings.without == "company" else 2))
        self.own_row = nn.Buffer(_own_rows(data))

        self.widths = [settings.width] * settings.members
        joint = sum(self.widths)
        self.own = nn.Embedding(int(self.own_row.max()) + 1, joint, padding_idx=0)
        self.own.weight.data *= 0.1
        self.of_skill = nn.Parameter(0.1 * torch.randn(data.skill_count, joint))
        self.of_company = nn.Linear(self.company.shape[1], joint, bias=False)
        self.of_clues = nn.Linear(len(used), joint)
        self.dropout = Dropout(settings.dropout)
        self.members = [Member(len(used), settings) for _ in self.widths]
        self.registered = nn.ModuleList(self.members)
        self.state_widths = [member.cell.state_width for member in self.members]
        self.state_width = sum(self.state_widths)

    def question_rows(self, ids: Tensor) -> Tensor:
        rows: Tensor = self.own(self.own_row[ids]) + self.of_company(self.company[ids])
        return rows

    def skill_table(self) -> Tensor:
        return self.of_skill

    def predict(self, state: Tensor, asked: Asked) -> Tensor:
        clues, questions = self._read(asked)
        states = state.split_with_sizes(self.state_widths, -1)
        corrections = [
            member.judge(member.cell.view(own).expand_as(question), question, clues)
            for member, own, question in zip(self.members, states, questions, strict=True)
        ]
        return self._logits(asked, corrections)

    def forward(self, state: Tensor, asked: Asked, outcome: Tensor) -> tuple[Tensor, Tensor]:
        clues, questions = self._read(asked)
        score = outcome[..., :1]
        error = 2 * (score - asked.clues[..., :1].sigmoid())
        states = state.split_with_sizes(self.state_widths, -1)
        corrections, finals = [], []
        for member, own, question in zip(self.members, states, questions, strict=True):
            inputs = torch.cat([question, question * error, error, score], -1)
            students, final = member.cell(own, inputs)
            corrections.append(member.judge(students, question, clues))
            finals.append(final)
        return self._logits(asked, corrections), torch.cat(finals, -1)

    def _read(self, asked: Asked) -> tuple[Tensor, Sequence[Tensor]]:
        """The standardised clues, and each member's vector for the question."""
        clues = (asked.clues.clamp(self.low, self.high) - self.mean) * self.scale
        joint = self.dropout(asked.question + asked.skills) + self.of_clues(clues)
        return clues, joint.split_with_sizes(self.widths, -1)

    def _logits(self, asked: Asked, corrections: list[Tensor]) -> Tensor:
        return torch.cat(corrections, -1) + asked.clues[..., :1]


def _own_rows(data: Dataset) -> Tensor:
    """For each question its row among the trained vectors, or 0."""
    common = data.common_questions(OWN_VECTOR_RESPONSES, MOST_OWN_VECTORS)
    rows = torch.zeros(data.question_count, dtype=torch.int64)
    rows[common] = torch.arange(1, len(common) + 1)
    return rows


MODEL = Default
