"""Runs a tracker over a data set in waves, as serving does, and fits its dynamics."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from pydantic import TypeAdapter
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from learntrace.engine.model_cache import starter
from learntrace.model.steps import Ints, waves
from learntrace_training.data.dataset import Dataset
from learntrace_training.features.difficulty import Facts
from learntrace_training.features.tracker import Dynamics, Parts, Prompt, Tracker

ROWS_PER_WAVE = 8192
# So few numbers need no more data than this.
FIT_STUDENTS, FIT_ANSWERS, FIT_ROUNDS = 1000, 150, 12
# However odd the data, mastery must keep moving and fading, so no rate may stray further.
MOST_FACTOR = 3.0
PULL_TO_DEFAULTS = 5.0


def replay(tracker: Tracker, data: Dataset, facts: Facts, version: Ints) -> Tensor:
    """[N, features] before each response. `version` picks each response's version of the facts."""
    features = torch.empty(0)
    plan = _plan(data, facts, version, np.arange(len(data.lengths)), data.lengths)
    with torch.no_grad():
        for rows, found in _run(tracker, plan, len(data.lengths), len(data.steps.slot_states)):
            if not len(features):
                features = torch.empty(len(version), found.shape[1])
            features[rows] = found
    return features


def fit_dynamics(data: Dataset, facts: Facts) -> Dynamics:
    """A small class cannot settle them by itself, so it starts from the starter's."""
    start = Dynamics()
    if data.is_small_class:
        start = TypeAdapter(Dynamics).validate_python(starter().manifest.training["dynamics"])
    students = np.flatnonzero(data.student_fold > 0)
    students = students[:: -(-len(students) // FIT_STUDENTS)]
    lengths = np.minimum(data.lengths[students], FIT_ANSWERS)
    plan = list(_plan(data, facts, data.fold, students, lengths))
    # Numbering the slots anew keeps the table that each wave copies small.
    used = torch.unique(torch.cat([wave.slots.flatten() for wave in plan]))
    plan = [wave._replace(slots=torch.searchsorted(used, wave.slots)) for wave in plan]
    scores = torch.cat([wave.outcome[0].flatten() for wave in plan])
    shift = torch.zeros(len(Dynamics._fields), requires_grad=True)
    optimiser = torch.optim.LBFGS([shift], max_iter=FIT_ROUNDS, line_search_fn="strong_wolfe")

    def rates() -> Tensor:
        return torch.tensor(start) * MOST_FACTOR ** shift.tanh()

    def loss() -> Tensor:
        optimiser.zero_grad()
        tracker = Tracker(Dynamics._make(rates()))
        logits = torch.cat([found for _, found in _run(tracker, plan, len(students), len(used))])
        misfit = binary_cross_entropy_with_logits(logits[:, 0], scores, reduction="sum")
        total = (misfit + PULL_TO_DEFAULTS * shift.square().sum()) * (100 / len(scores))
        torch.autograd.backward(total)
        return total

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return Dynamics._make(rates().tolist())


class _Wave(NamedTuple):
    rows: Tensor
    students: Tensor
    slots: Tensor
    prompt: Prompt
    outcome: Parts


def _plan(
    data: Dataset, facts: Facts, version: Ints, students: Ints, lengths: Ints
) -> Iterator[_Wave]:
    steps = data.steps
    skipped = data.starts[students] - (np.cumsum(lengths) - lengths)
    all_rows = np.arange(lengths.sum()) + np.repeat(skipped, lengths)
    places = np.arange(len(students))
    for who, step in waves(lengths.tolist(), ROWS_PER_WAVE):
        rows = all_rows[step]
        question = facts.questions[version[rows], steps.question[rows]][:, None]
        prompt = (
            question[..., :1],
            question[..., 1:],
            steps.key[rows, None, None],
            steps.day[rows, None, None],
            steps.gap[rows, None, None],
            facts.skills[version[rows, None], steps.skills[rows], :1],
            steps.skill_gaps[rows, :, None],
            data.shares[rows, None],
        )
        yield _Wave(
            torch.from_numpy(rows),
            torch.from_numpy(places[who]),
            torch.from_numpy(steps.slots[rows]),
            Prompt._make(map(torch.from_numpy, prompt)),
            torch.from_numpy(steps.outcome[rows, None]).split_with_sizes([1, 1, 1], -1),
        )


def _run(
    tracker: Tracker, plan: Iterable[_Wave], students: int, slots: int
) -> Iterator[tuple[Tensor, Tensor]]:
    states = torch.zeros(students, 1, sum(tracker.student_widths))
    memories = torch.zeros(slots + 1, sum(tracker.memory_widths))
    for rows, who, at, prompt, outcome in plan:
        student = states[who].split_with_sizes(tracker.student_widths, -1)
        padding = prompt.shares.mT == 0
        memory = memories[at].masked_fill(padding, 0).split_with_sizes(tracker.memory_widths, -1)
        reading = tracker.read(student, memory, prompt)
        yield rows, tracker.features(student, memory, prompt, reading)[:, 0]
        new_student, new_memory = tracker.step(student, memory, prompt, reading, outcome)
        states[who], memories[at] = torch.cat(new_student, -1), torch.cat(new_memory, -1)
