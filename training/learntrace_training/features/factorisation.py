"""Biased matrix factorisation: DynEmb's QuestionEmb, and the factorisation baselines."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from learntrace_training.data.dataset import Dataset, Mask

PENALTIES = (32.0, 16.0, 8.0, 4.0, 2.0, 1.0)
BIAS_PENALTY = 0.7
HELD_OUT = 0.1
PASSES, LEAST_STEPS, MOST_BATCH, LEARNING_RATE = 6, 12, 32_768, 0.1


class Factors(NamedTuple):
    """logit = question_vectors[q] · student_vectors[s] + question_bias[q] + student_bias[s].

    Questions are rows of the question table, and students are numbered as in `Dataset.student`.
    """

    question_vectors: Tensor
    question_bias: Tensor
    student_vectors: Tensor
    student_bias: Tensor

    def logits(self, student: Tensor, question: Tensor) -> Tensor:
        vectors = self.question_vectors[question] * self.student_vectors[student]
        return vectors.sum(1) + self.question_bias[question] + self.student_bias[student]


def choose_penalty(
    data: Dataset,
    rows: Mask,
    start: Tensor,
    l1: float,
    say: Callable[[str], None],
    choices: Sequence[float] = PENALTIES,
) -> float:
    """The lambda whose factorisation best predicts each student's last tenth from the rest."""
    known = np.floor((1 - HELD_OUT) * data.lengths).clip(min=1)
    held_out = rows & (data.position >= known[data.student])
    student, question, score = _columns(data, held_out)
    best_loss, best = np.inf, choices[0]
    for penalty in choices:
        logits = factorise(data, rows & ~held_out, start, penalty, l1).logits(student, question)
        loss = binary_cross_entropy_with_logits(logits, score).item()
        say(f"Factorisation with lambda {penalty:g}: loss {loss:.4f} on held-out responses")
        if loss < best_loss:
            best_loss, best = loss, penalty
    return best


def random_start(data: Dataset, width: int) -> Tensor:
    return 0.1 * torch.randn(data.question_count, width)


def skill_start(data: Dataset, width: int) -> Tensor:
    """Each question's code of its skills: one-hot, wrapped around if they outnumber `width`."""
    start = torch.zeros(data.question_count, width)
    tags = data.catalog.question_skills
    questions = [row for row, skills in enumerate(tags, 1) for _ in skills]
    start[questions, [skill % width for skills in tags for skill in skills]] = 1
    return start


def factorise(data: Dataset, rows: Mask, start: Tensor, penalty: float, l1: float = 0) -> Factors:
    """Minimises log loss + penalty (|W|² + |Z|²) + l1 |W|₁ from the question vectors `start`.

    It takes proximal AdaGrad steps, so the L1 term gives exact zeros.
    """
    student, question, score = _columns(data, rows)
    students = len(data.lengths)
    factors = Factors(
        start.clone(),
        torch.zeros(len(start)),
        0.01 * torch.randn(students, start.shape[1]),
        torch.zeros(students),
    )
    mean = ((score.sum() + 1) / (len(score) + 2)).logit()
    tables = [
        _Table(factors.question_vectors, question, penalty, l1),
        _Table(factors.question_bias[:, None], question, BIAS_PENALTY, rate=4),
        _Table(factors.student_vectors, student, penalty),
        _Table(factors.student_bias[:, None], student, BIAS_PENALTY, rate=4),
    ]
    size = min(MOST_BATCH, -(-len(score) // LEAST_STEPS))
    for _ in range(PASSES):
        for batch in torch.split(torch.randperm(len(score)), size):
            who, what = student[batch], question[batch]
            error = ((factors.logits(who, what) + mean).sigmoid() - score[batch])[:, None]
            slopes = [error * factors.student_vectors[who], error]
            slopes += [error * factors.question_vectors[what], error]
            for table, ids, slope in zip(tables, (what, what, who, who), slopes, strict=True):
                table.step(ids, slope)
    for table in tables:
        table.values[table.counts[:, 0] == 0] = 0
    return factors._replace(question_bias=factors.question_bias + mean)


class _Table:
    """Rows of parameters. A step touches only the rows in its batch, however many there are."""

    def __init__(
        self, values: Tensor, ids: Tensor, l2: float, l1: float = 0, rate: float = 1
    ) -> None:
        self.values, self.l2, self.l1, self.rate = values, l2, l1, rate * LEARNING_RATE
        self.counts = ids.bincount(minlength=len(values))[:, None]
        self.squares = torch.full((len(values), 1), 1e-3)

    def step(self, ids: Tensor, slopes: Tensor) -> None:
        rows, where, counts = torch.unique(ids, return_inverse=True, return_counts=True)
        slope = torch.zeros(len(rows), slopes.shape[1]).index_add_(0, where, slopes)
        self.squares[rows] += slope.square().mean(1, keepdim=True)
        rate = self.rate * self.squares[rows].rsqrt()
        # Over one pass, each row meets its whole penalty once.
        due = rate * counts[:, None] / self.counts[rows]
        moved = self.values[rows] - rate * slope
        moved = moved - moved.clamp(-due * self.l1, due * self.l1)
        self.values[rows] = moved / (1 + 2 * due * self.l2)


def _columns(data: Dataset, rows: Mask) -> tuple[Tensor, Tensor, Tensor]:
    columns = data.student, data.steps.question, data.score
    student, question, score = (torch.from_numpy(column[rows]) for column in columns)
    return student, question, score
