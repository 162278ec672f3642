"""Where mastery comes from, in every model: ratings that can only move the right way.

A skill's level is its ease, plus the student's ability, plus their rating on it. An answer moves
ability and rating by a positive gain times (score - expected), and time only ever subtracts.

Tensors are [rows, 1, width] for a student or a question, and [rows, K, width] for its skills.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from learntrace.model.steps import DAY
from learntrace_training.data.dataset import Dataset
from learntrace_training.features.difficulty import Facts, fit_difficulty

MOST_ABILITY = 2.5
# An answer is no evidence of mastery if its question is this many logits easier than is typical.
MUCH_EASIER = 0.75

type Parts = Sequence[Tensor]


class Dynamics(NamedTuple):
    """The gain after n answers is `gain / (n + delay)`, and for a rating `least_gain` more."""

    ability_gain: float = 2.0
    ability_delay: float = 6.0
    rating_gain: float = 2.0
    rating_delay: float = 4.0
    least_gain: float = 0.2
    setback: float = 0.7  # what a wrong answer weighs, against a right one
    form_gain: float = 0.3  # form is a passing spell: it counts for predictions, not for mastery
    form_loss: float = 0.3
    half_life_s: float = 30 * DAY
    novice_odds: float = 0.8  # a first try's odds, against those of all tries


class Prompt(NamedTuple):
    """A question, as it is put to a student."""

    ease: Tensor  # beyond that of its skills
    facts: Tensor  # the rest of its row in `Facts.questions`
    key: Tensor
    day: Tensor
    gap: Tensor
    skill_ease: Tensor
    skill_gaps: Tensor
    shares: Tensor  # [rows, 1, K], adding up to 1


class Reading(NamedTuple):
    logit: Tensor  # of a right answer
    usual: Tensor  # the same, in the student's usual form
    level: Tensor  # of each skill: the logit of its mastery
    rating: Tensor  # of each skill, less what is forgotten


class Tracker(nn.Module):
    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__()
        self.dynamics = dynamics
        self.student_widths = [1, 1, 1]  # ability, answers, form
        self.memory_widths = [1, 1, 1]  # rating, answers, evidence

    @classmethod
    def of(cls, data: Dataset, dynamics: Dynamics) -> Self:
        return cls(dynamics)

    @staticmethod
    def facts(data: Dataset) -> Facts:
        return fit_difficulty(data)

    def recall(
        self, student: Parts, memory: Parts, skill_ease: Tensor, skill_gaps: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each skill's level and rating now. What was gained over a novice fades with time."""
        ability, rating, idle = student[0], memory[0], skill_gaps.relu()
        rating = rating - (ability + rating).relu() * (idle / (idle + self.dynamics.half_life_s))
        return self.level(ability, rating, skill_ease), rating

    def level(self, ability: Tensor, rating: Tensor, skill_ease: Tensor) -> Tensor:
        novice = torch.as_tensor(self.dynamics.novice_odds).log()
        return skill_ease + novice + ability + rating

    def question_ease(self, prompt: Prompt) -> Tensor:
        """Beyond that of its skills, on the day that it is asked."""
        return prompt.ease

    def read(self, student: Parts, memory: Parts, prompt: Prompt) -> Reading:
        level, rating = self.recall(student, memory, prompt.skill_ease, prompt.skill_gaps)
        usual = prompt.shares @ level + self.question_ease(prompt)
        return Reading(usual + student[2], usual, level, rating)

    def features(self, student: Parts, memory: Parts, prompt: Prompt, reading: Reading) -> Tensor:
        """What a network is told before the answer. The first is the tracker's own logit."""
        return reading.logit

    def step(
        self, student: Parts, memory: Parts, prompt: Prompt, reading: Reading, outcome: Parts
    ) -> tuple[list[Tensor], list[Tensor]]:
        """The state's parts after an answer. `outcome` is its score, duration and hints."""
        ability, answers, form = student[:3]
        _, tries, evidence = memory[:3]
        rates, score = self.dynamics, outcome[0]
        error = score - reading.usual.sigmoid()
        push = torch.maximum(error, error * torch.as_tensor(rates.setback).clamp(max=1))
        ability = ability + error * rates.ability_gain / (answers + rates.ability_delay)
        gain = torch.div(rates.rating_gain, tries + rates.rating_delay) + rates.least_gain
        form = form * (1 / (1 + rates.form_loss)) + error * rates.form_gain
        telling = score * (prompt.ease < MUCH_EASIER).float()
        return (
            [functional.hardtanh(ability, -MOST_ABILITY, MOST_ABILITY), answers + 1, form],
            [reading.rating + push * gain, tries + 1, evidence + telling],
        )
