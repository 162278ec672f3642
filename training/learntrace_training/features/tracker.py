"""What every model starts from: ratings that move with each answer, and fade with time.

A skill's level is its ease, plus the student's ability, plus their rating on it. An answer moves
ability and rating by a positive gain times (score - expected), and time only ever subtracts. A
right answer also leaves a trace, which fades the more slowly the more pauses the skill has
survived. Its worth is learnt for each student: much with flash cards, little in most courses.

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

MOST_ABILITY, MOST_TRACE_WORTH = 2.5, 4.0
RETRY_S = DAY / 2
# What a miss weighs in a rating. It is not fitted, as drills would teach that misses mean nothing.
SETBACK = 0.6

type Parts = Sequence[Tensor]


class Dynamics(NamedTuple):
    """After n answers, ability's gain is `ability_gain / (n + ability_delay)`."""

    ability_gain: float = 2.0
    ability_delay: float = 6.0
    rating_variance: float = 1.3  # a rating's gain is what doubt is left of it, plus `least_gain`
    least_gain: float = 0.08
    retry_weight: float = 0.2  # of a right answer to the question that the skill just had
    form_gain: float = 0.15  # form is a passing spell
    form_loss: float = 0.06
    half_life_s: float = 60 * DAY  # of ratings and form
    ability_half_life_s: float = 180 * DAY
    trace_worth: float = 0.25  # in logits, at first
    worth_gain: float = 0.12
    trace_days: float = 1.0  # its half-life, to which each pause that ends in a success adds
    lengthening: float = 3.0  # so many times itself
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


class Recall(NamedTuple):
    """What is left after a pause."""

    level: Tensor  # of each skill: the logit of a typical question, in the student's usual form
    ability: Tensor
    form: Tensor
    rating: Tensor
    trace: Tensor


class Reading(NamedTuple):
    logit: Tensor  # of a right answer
    usual: Tensor  # the same, in the student's usual form
    recall: Recall


class Tracker(nn.Module):
    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__()
        self.dynamics = dynamics
        self.student_widths = [1] * 4  # ability, answers, form, the trace's further worth
        # Rating, answers, right answers, information, days survived, trace, the last question.
        self.memory_widths = [1] * 7

    @classmethod
    def of(cls, data: Dataset, dynamics: Dynamics) -> Self:
        return cls(dynamics)

    @staticmethod
    def facts(data: Dataset) -> Facts:
        return fit_difficulty(data)

    def recall(
        self, student: Parts, memory: Parts, skill_ease: Tensor, gap: Tensor, skill_gaps: Tensor
    ) -> Recall:
        """Only gains fade, so a skill that was practised well never sinks under an untried one."""
        rates, away, idle = self.dynamics, gap.relu(), skill_gaps.relu()
        ability = _faded(student[0], away, rates.ability_half_life_s)
        form = _faded(student[2], away, rates.half_life_s)
        rating = _faded(memory[0], idle, rates.half_life_s)
        trace = _faded(memory[5], idle, (rates.trace_days + memory[4] * rates.lengthening) * DAY)
        return Recall(
            self._level(student, ability, rating, trace, skill_ease), ability, form, rating, trace
        )

    def rested(self, student: Parts, memory: Parts, skill_ease: Tensor) -> Tensor:
        """Each skill's level and the form together, as if no time had passed."""
        return self._level(student, student[0], memory[0], memory[5], skill_ease) + student[2]

    def _level(
        self, student: Parts, ability: Tensor, rating: Tensor, trace: Tensor, skill_ease: Tensor
    ) -> Tensor:
        novice = torch.as_tensor(self.dynamics.novice_odds).log()
        return (
            skill_ease
            + (novice + ability)
            + rating
            + trace * (student[3] + self.dynamics.trace_worth)
        )

    def question_ease(self, prompt: Prompt) -> Tensor:
        """Beyond that of its skills, on the day that it is asked."""
        return prompt.ease

    def read(self, student: Parts, memory: Parts, prompt: Prompt) -> Reading:
        recall = self.recall(student, memory, prompt.skill_ease, prompt.gap, prompt.skill_gaps)
        usual = prompt.shares @ recall.level + self.question_ease(prompt)
        return Reading(usual + recall.form, usual, recall)

    def summary(self, student: Parts, memory: Parts) -> tuple[Parts, Parts]:
        """The parts that the mastery head reads."""
        return student, memory[:6]

    def features(self, student: Parts, memory: Parts, prompt: Prompt, reading: Reading) -> Tensor:
        """What a network is told before the answer. The first is the tracker's own logit."""
        return reading.logit

    def step(
        self, student: Parts, memory: Parts, prompt: Prompt, reading: Reading, outcome: Parts
    ) -> tuple[list[Tensor], list[Tensor]]:
        """The state's parts after an answer. `outcome` is its score, duration and hints."""
        rates, score = self.dynamics, outcome[0]
        _, answers, _, worth = student[:4]
        _, tries, right, information, survived, _, last_key = memory[:7]
        _, ability, form, rating, trace = reading.recall
        expected = reading.usual.sigmoid()
        retry = ((last_key == prompt.key) & (prompt.skill_gaps < RETRY_S)).float()
        weight = 1 - retry * score * (1 - torch.as_tensor(rates.retry_weight))
        own_error = weight * (score - expected)
        error = prompt.shares @ own_error

        ability = ability + error * rates.ability_gain / (answers + rates.ability_delay)
        form = form * (1 / (1 + rates.form_loss)) + error * rates.form_gain
        worth = worth + rates.trace_worth + rates.worth_gain * error * (prompt.shares @ trace - 0.5)
        information = information + weight * (expected * (1 - expected))
        gain = 1 / (information + 1 / rates.rating_variance) + rates.least_gain
        push = torch.maximum(own_error, own_error * SETBACK)
        # A miss halves both the trace and the days survived.
        kept = 0.5 + 0.5 * score
        return (
            [
                functional.hardtanh(ability, -MOST_ABILITY, MOST_ABILITY),
                answers + 1,
                form,
                functional.hardtanh(worth, 0, MOST_TRACE_WORTH) - rates.trace_worth,
            ],
            [
                rating + push * gain,
                tries + 1,
                right + score,
                information,
                survived * kept + score * prompt.skill_gaps.relu() / DAY,
                score + (1 - kept) * trace,
                prompt.key.expand_as(last_key),
            ],
        )


def _faded(value: Tensor, pause_s: Tensor, half_life_s: Tensor | float) -> Tensor:
    return value - value.relu() * (pause_s / (pause_s + half_life_s))
