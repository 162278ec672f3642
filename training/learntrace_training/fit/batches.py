"""Feeds a network spans of responses, carrying each student's state from one span to the next."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, embedding_bag

from learntrace.model.steps import Ints
from learntrace_training.data.dataset import Dataset
from learntrace_training.network import Asked, Network
from learntrace_training.settings import Settings

SCORING_BATCH = 8192


@dataclass
class Group:
    """Students with histories of like length, the longest first, and how far they have come."""

    starts: Ints
    lengths: Ints
    state: Tensor
    done: int = 0


class Validation(NamedTuple):
    logits: Tensor
    scores: Tensor
    loss: float


class Batches:
    def __init__(
        self, data: Dataset, features: Tensor, settings: Settings, device: torch.device
    ) -> None:
        self.data, self.span, self.device = data, settings.span, device
        steps = data.steps
        self.question, self.skills, self.shares, self.outcome, self.features = (
            torch.as_tensor(values, device=device)
            for values in (steps.question, steps.skills, data.shares, steps.outcome, features)
        )

    def losses(
        self, network: Network, size: int, id_dropout: float, seed: list[int]
    ) -> Iterator[Tensor]:
        """One pass, summed over about `size` responses at a time. Groups take turns at random."""
        random, students = np.random.default_rng(seed), np.flatnonzero(self.data.student_fold > 0)
        blurred = self.data.lengths[students] * random.lognormal(0, 0.1, len(students))
        turns = self._turns(network, students[np.argsort(-blurred)], size)
        for turn in random.permutation(len(turns)):
            rows, logits = self._advance(network, turns[turn], id_dropout)
            yield binary_cross_entropy_with_logits(logits, self.outcome[rows, 0], reduction="sum")

    def validation(self, network: Network) -> Validation:
        data, rows = self.data, ~self.data.training
        logits = self.logits(network, np.flatnonzero(data.student_fold == 0))
        logits, scores = logits[torch.from_numpy(rows)], torch.from_numpy(data.score[rows])
        return Validation(logits, scores, binary_cross_entropy_with_logits(logits, scores).item())

    @torch.no_grad()
    def logits(self, network: Network, students: Ints) -> Tensor:
        """[N] for the responses of these students, and NaN for the others."""
        network.eval()
        found = torch.full(self.question.shape, torch.nan, device=self.device)
        longest_first = students[np.argsort(-self.data.lengths[students], kind="stable")]
        for group in self._turns(network, longest_first, SCORING_BATCH):
            rows, logits = self._advance(network, group, 0.0)
            found[rows] = logits
        return found.cpu()

    def _turns(self, network: Network, students: Ints, size: int) -> list[Group]:
        """Each group, once for every span that it needs."""
        lengths, turns, first = self.data.lengths, [], 0
        while first < len(students):
            count = max(1, size // min(lengths[students[first]], self.span))
            some = students[first : first + count]
            some = some[np.argsort(-lengths[some], kind="stable")]
            state = torch.zeros(len(some), network.state_width, device=self.device)
            group = Group(self.data.starts[some], lengths[some], state)
            turns += [group] * -(-group.lengths[0] // self.span)
            first += count
        return turns

    def _advance(self, network: Network, group: Group, id_dropout: float) -> tuple[Tensor, Tensor]:
        active = int((group.lengths > group.done).sum())
        lengths = group.lengths[:active, None]
        places = np.arange(group.done, min(group.done + self.span, lengths[0, 0]))
        padded = group.starts[:active, None] + np.minimum(places, lengths - 1)
        rows = torch.as_tensor(padded, device=self.device)
        real = torch.as_tensor(np.flatnonzero(places < lengths), device=self.device)
        asked = self._asked(network, rows, id_dropout)
        logits, state = network(group.state[:active], asked, self.outcome[rows])
        group.state, group.done = state.detach(), group.done + self.span
        return rows.flatten()[real], logits.flatten()[real]

    def _asked(self, network: Network, rows: Tensor, id_dropout: float) -> Asked:
        question, table = self.question[rows], network.skill_table()
        if id_dropout:
            question = question * (torch.rand(rows.shape, device=self.device) >= id_dropout)
        if table is None:
            skills = torch.zeros(*rows.shape, 1, device=self.device)
        else:
            flat = rows.flatten()
            skills = embedding_bag(
                self.skills[flat], table, mode="sum", per_sample_weights=self.shares[flat]
            ).view(*rows.shape, -1)
        return Asked(network.question_rows(question), skills, self.features[rows])
