"""Feeds a network spans of responses, carrying each student's state from one span to the next."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, embedding_bag, softplus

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
    logits: Tensor  # each from the member that did not learn from that response
    scores: Tensor
    loss: float  # of all members together


class Batches:
    def __init__(
        self, data: Dataset, clues: Tensor, settings: Settings, device: torch.device
    ) -> None:
        self.data, self.span, self.device = data, settings.span, device
        self.members = settings.validation_folds
        steps, learns = data.steps, data.fold[:, None] != np.arange(self.members)
        self.question, self.skills, self.shares, self.outcome, self.clues, self.learns = (
            torch.as_tensor(values, device=device)
            for values in (steps.question, steps.skills, data.shares, steps.outcome, clues, learns)
        )
        self.learners = np.flatnonzero(learns[data.starts].any(1))

    def losses(
        self, network: Network, size: int, id_dropout: float, seed: list[int]
    ) -> Iterator[Tensor]:
        """One pass, summed over about `size` responses at a time. Groups take turns at random."""
        random, students = np.random.default_rng(seed), self.learners
        blurred = self.data.lengths[students] * random.lognormal(0, 0.1, len(students))
        turns = self._turns(network, students[np.argsort(-blurred)], size)
        for turn in random.permutation(len(turns)):
            rows, logits = self._advance(network, turns[turn], id_dropout)
            # Each member answers for itself, or they would not err independently.
            scores, weights = self.outcome[rows, :1].expand_as(logits), self.learns[rows]
            yield binary_cross_entropy_with_logits(
                logits, scores, weights / self.members, reduction="sum"
            )

    def validation(self, network: Network) -> Validation:
        data = self.data
        rows = np.flatnonzero(data.fold < self.members)
        logits = self.logits(network, np.flatnonzero(data.student_fold < self.members))
        logits = logits[torch.from_numpy(rows)]
        unseen = logits[torch.arange(len(rows)), torch.from_numpy(data.fold[rows])]
        scores = torch.from_numpy(data.score[rows])
        # What averaging takes off the members' mean log loss does not depend on the scores.
        gain = softplus(logits).mean() - softplus(logits.mean(1)).mean()
        loss = binary_cross_entropy_with_logits(unseen, scores) - gain
        return Validation(unseen, scores, loss.item())

    @torch.no_grad()
    def logits(self, network: Network, students: Ints) -> Tensor:
        """[N, members] for the responses of these students, and NaN for the others."""
        network.eval()
        found = torch.full((len(self.question), self.members), torch.nan, device=self.device)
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
        return rows.flatten()[real], logits.reshape(rows.numel(), -1)[real]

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
        return Asked(network.question_rows(question), skills, self.clues[rows])
