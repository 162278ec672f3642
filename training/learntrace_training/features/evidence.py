"""The default model's tracker: it also keeps the running evidence that its network reads."""

from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from learntrace_training.data.dataset import Dataset
from learntrace_training.features.correlated import CORRELATED, NEARBY, find_correlated
from learntrace_training.features.difficulty import Facts
from learntrace_training.features.drift import fit_drift, period_starts
from learntrace_training.features.profiles import PROFILE_WIDTH, add_profiles
from learntrace_training.features.replay import replay
from learntrace_training.features.tracker import Dynamics, Parts, Prompt, Reading, Tracker

RECENT_QUESTIONS = 48
SHORTEST_BREAK_S = 600.0
# What is left of each running sum after one more answer.
SURPRISE_DECAYS = [0.0, 0.6, 0.85, 0.97]
SKILL_DECAYS = [0.5, 0.9]

# The groups of features, in order, with their widths.
FEATURES = {
    "difficulty": 4,
    "profile": PROFILE_WIDTH,
    "drift": 1,
    "student": 3 + len(SURPRISE_DECAYS),
    "skills": 6 + len(SKILL_DECAYS) + 1,
    "repeats": 4,
    "correlated": 2,
}
_RECENCY = torch.stack([torch.ones(RECENT_QUESTIONS), 0.8 ** torch.arange(RECENT_QUESTIONS)], 1)


class _Question(NamedTuple):
    """The parts of a question's facts."""

    profile: Tensor  # with the certainty of its ease
    changes: Tensor  # of its ease, period by period
    correlated: Tensor  # the keys of the questions that foretell it
    weights: Tensor  # of those


class Evidence(Tracker):
    def __init__(self, dynamics: Dynamics, periods: Tensor) -> None:
        super().__init__(dynamics)
        self.periods = periods
        # Surprises; the latest questions' keys, negative where the answer was wrong.
        self.student_widths += [len(SURPRISE_DECAYS), RECENT_QUESTIONS]
        # Surprises; how many answers the student had given after the last one on this skill.
        self.memory_widths += [len(SKILL_DECAYS), 1]
        self.fact_widths = [1 + PROFILE_WIDTH, len(periods), CORRELATED, CORRELATED]

    @classmethod
    def of(cls, data: Dataset, dynamics: Dynamics) -> Self:
        return cls(dynamics, torch.from_numpy(period_starts(data)))

    @staticmethod
    def facts(data: Dataset) -> Facts:
        facts = Tracker.facts(data)
        standing = replay(_Standing(Dynamics()), data, facts, data.fold).numpy()
        profiled = add_profiles(data, facts, standing).questions
        ease, _, refinement = profiled[data.fold, data.steps.question, :3].T
        logit = (standing[:, 0] + ease + refinement).astype(np.float64)
        changes, drift = fit_drift(data, expit(logit))
        correlated = find_correlated(data, expit(logit + drift))
        return Facts(np.concatenate([profiled, changes, correlated], -1), facts.skills)

    def question_ease(self, prompt: Prompt) -> Tensor:
        return prompt.ease + self._drift(prompt)

    def summary(self, student: Parts, memory: Parts) -> tuple[Parts, Parts]:
        return student[:-1], [*memory[:6], memory[-2], student[1] - memory[-1]]

    def features(self, student: Parts, memory: Parts, prompt: Prompt, reading: Reading) -> Tensor:
        _, answers, _, _, surprises, keys = student
        _, tries, right, *_, skill_surprises, last = memory
        level, ability, form, rating, _ = reading.recall
        # A shorter gap is mostly time spent on this very question, which no tutor knows ahead.
        idle = prompt.skill_gaps.clamp(min=SHORTEST_BREAK_S)
        counts = (torch.cat([tries, right, answers - last, idle], -1) + 1).log()
        skills = torch.cat([level, rating, skill_surprises, counts], -1)
        question, nearby = self._question(prompt), keys[..., :NEARBY]
        foretold = question.weights @ (question.correlated.mT == nearby.abs()).float()
        features = [
            reading.logit,
            self._expected(prompt),
            prompt.ease,
            question.profile,
            self._drift(prompt),
            ability,
            form,
            (answers + 1).log(),
            surprises,
            prompt.shares @ skills,
            prompt.shares[..., :1],
            (keys == prompt.key).float() @ _RECENCY,
            (keys == -prompt.key).float() @ _RECENCY,
            foretold @ nearby.sign().mT,
            foretold.sum(-1, keepdim=True),
        ]
        return torch.cat(features, -1)

    def step(
        self, student: Parts, memory: Parts, prompt: Prompt, reading: Reading, outcome: Parts
    ) -> tuple[list[Tensor], list[Tensor]]:
        mine, kept = super().step(student, memory, prompt, reading, outcome)
        score = outcome[0]
        surprise = score - self._expected(prompt).sigmoid()
        mine += [
            student[-2] * torch.tensor(SURPRISE_DECAYS) + surprise,
            torch.cat([prompt.key.where(score >= 0.5, -prompt.key), student[-1][..., :-1]], -1),
        ]
        kept += [memory[-2] * torch.tensor(SKILL_DECAYS) + surprise, memory[-1].maximum(mine[1])]
        return mine, kept

    def _question(self, prompt: Prompt) -> _Question:
        return _Question._make(prompt.facts.split_with_sizes(self.fact_widths, -1))

    def _drift(self, prompt: Prompt) -> Tensor:
        begun = prompt.day >= self.periods
        return (self._question(prompt).changes * begun.float()).sum(-1, keepdim=True)

    def _expected(self, prompt: Prompt) -> Tensor:
        """The logit that difficulty alone gives."""
        return prompt.shares @ prompt.skill_ease + self.question_ease(prompt)


class _Standing(Tracker):
    def features(self, student: Parts, memory: Parts, prompt: Prompt, reading: Reading) -> Tensor:
        tries = prompt.shares @ memory[1]
        return torch.cat([reading.logit - prompt.ease, student[0], student[2], tries], -1)
