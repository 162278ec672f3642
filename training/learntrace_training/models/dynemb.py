"""DynEmb: factorised question vectors, frozen, under a recurrent embedding of the student."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from learntrace.types.errors import InvalidInputError
from learntrace_training.features.factorisation import (
    PENALTIES,
    choose_penalty,
    factorise,
    random_start,
    skill_start,
)
from learntrace_training.network import Asked, Context, Network
from learntrace_training.nn.cells import CellName, make_cell
from learntrace_training.settings import Settings, Share

# A rarer question's factors mostly echo its few training answers, and Concat would learn to read
# those back. Such a question enters Concat by its skills and text alone.
TRUSTED_RESPONSES = 40


class DynEmbSettings(Settings, frozen=True):
    form: Literal["concat", "question"] = "concat"
    cell: CellName = "lstm"
    width: int = Field(
        default=50, ge=2, le=4096, description="Of the question and student embeddings."
    )
    penalty: float | None = Field(default=None, gt=0, description="Lambda; else by validation.")
    l1: float = Field(default=0.1, ge=0, description="The Concat form's L1 penalty.")
    vectors: Literal["frozen", "pretrained", "random"] = Field(
        default="frozen", description="Unless frozen, they are trained end to end from that start."
    )
    dropout: Share = 0.1
    learning_rate: float = Field(default=5e-3, gt=0, le=1)
    weight_decay: float = Field(default=0.1, ge=0)
    id_dropout: Share = 0.02
    span: int = Field(default=200, ge=1)
    patience: int = Field(default=4, ge=1)


class DynEmb(Network):
    settings_type = DynEmbSettings
    reads_texts = True
    texts: Tensor
    trust: Tensor

    def __init__(self, context: Context, settings: DynEmbSettings) -> None:
        super().__init__(context, settings)
        data, texts, width = context.data, context.texts, settings.width
        self.concat, self.width = settings.form == "concat", width
        if texts and not self.concat:
            raise InvalidInputError("Only DynEmb's concat form reads text. Leave out --questions.")
        self.factors = nn.Parameter(_question_emb(context, settings), settings.vectors != "frozen")
        if self.concat:
            rows = ["", *data.catalog.questions]
            fields = torch.from_numpy(texts.vectors(rows)) if texts else torch.empty(len(rows), 0)
            self.texts = nn.Buffer(fields)
            counts = torch.from_numpy(data.steps.question[data.training]).bincount(
                minlength=len(rows)
            )
            trusted = (counts >= TRUSTED_RESPONSES) | (settings.vectors != "frozen")
            self.trust = nn.Buffer(trusted.float()[:, None])
            # One linear layer over all the fields, in two parts: a one-hot code picks a row.
            self.of_question = nn.Linear(width + 1 + fields.shape[1], width)
            self.of_skill = nn.Parameter(0.3 * torch.randn(data.skill_count, width))
        self.student_dyn = make_cell(settings.cell, 2 * width, width)
        self.student_dyn.lengthen_memory()
        self.state_width, self.dropout = self.student_dyn.state_width, nn.Dropout(settings.dropout)

    def question_rows(self, ids: Tensor) -> Tensor:
        rows = nn.functional.embedding(ids, self.factors)
        if not self.concat:
            return rows
        # The bias is a field too, so that StudentDyn can tell a hard question from an easy one.
        fields = torch.cat([rows * self.trust[ids], self.texts[ids]], -1)
        return torch.cat([self.of_question(fields), rows[..., -1:]], -1)

    def skill_table(self) -> Tensor | None:
        return self.of_skill if self.concat else None

    def predict(self, state: Tensor, asked: Asked) -> Tensor:
        return self._logits(self.student_dyn.view(state), *self._embed(asked))

    def forward(self, state: Tensor, asked: Asked, outcome: Tensor) -> tuple[Tensor, Tensor]:
        vector, bias = self._embed(asked)
        right = vector * outcome[..., :1]
        students, state = self.student_dyn(state, torch.cat([right, vector - right], -1))
        return self._logits(self.dropout(students), vector, bias), state

    def _embed(self, asked: Asked) -> tuple[Tensor, Tensor]:
        vector, bias = asked.question.split_with_sizes([self.width, 1], -1)
        return (vector + asked.skills).relu() if self.concat else vector, bias

    def _logits(self, student: Tensor, vector: Tensor, bias: Tensor) -> Tensor:
        return (student * vector).sum(-1) + bias.squeeze(-1)


def _question_emb(context: Context, settings: DynEmbSettings) -> Tensor:
    """[questions, width + 1]: each question's vector, then its bias."""
    data, concat = context.data, settings.form == "concat"
    if settings.vectors == "random":
        return random_start(data, settings.width + 1)
    start = (skill_start if concat else random_start)(data, settings.width - 1)
    l1 = settings.l1 if concat else 0.0
    # Weaker penalties suit the factorisation, but the vectors then take the biases' part.
    choices = PENALTIES[:4] if concat else PENALTIES
    penalty = settings.penalty or choose_penalty(
        data, data.training, start, l1, context.say, choices
    )
    vectors, bias, _, _ = factorise(data, data.training, start, penalty, l1)
    if not concat:
        # The penalty sets their scale, but the cell's outputs, which they meet, have a fixed range.
        vectors /= vectors.square().sum(1)[data.steps.question].mean().sqrt() + 1e-6
    # A student's bias is one more coordinate of their vector, against a 1 in every question's.
    return torch.cat([vectors, torch.ones(len(bias), 1), bias[:, None]], 1)


MODEL = DynEmb
