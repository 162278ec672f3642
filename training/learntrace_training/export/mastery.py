"""Teaches the mastery head what a trained model predicts, for students at points in their past.

It learns mostly from the mean prediction for a skill's questions. Students do not meet those at
random, so it also learns from the prediction for the question that really came next.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial
from itertools import batched

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, embedding

from learntrace.model.bundle import Bundle, Floats
from learntrace.model.runtime import Runner
from learntrace.model.state import Answer, State
from learntrace.model.steps import DAY
from learntrace_training.data.history import answers_of
from learntrace_training.export.graphs import INPUTS, Graphs

MOST_STUDENTS, MOST_ANSWERS, POINTS = 1200, 1000, 4
# Students who are asked together; their skills, and how many of those at most are practised.
GROUP, SKILLS, PRACTISED, QUESTIONS_PER_SKILL = 8, 32, 28, 10
PAUSES_S = [0, 0, 0, DAY / 24, DAY, 7 * DAY, 60 * DAY, 1000 * DAY]
STUDENTS_PER_STEP, PASSES, LEAST_STEPS, LEARNING_RATE = 32, 20, 100, 0.01
NEXT_QUESTIONS, NEXT_PER_STEP, NEXT_WEIGHT = 60_000, 256, 0.03

# The skills' rows, the target, and the parts of `Recalled`.
type _Examples = tuple[Tensor, ...]


def fit_mastery(graphs: Graphs, bundle: Bundle, history: pl.DataFrame) -> None:
    """`bundle` has the tables of `graphs`, with each skill's number in place of the head's part."""
    head, following = graphs.head, []
    assert head is not None

    def run(name: str, **arrays: Floats) -> list[Floats]:
        inputs = {one: torch.from_numpy(arrays[one]) for one in INPUTS[name]}
        if name == "predict":
            return [graphs.predict(**inputs).numpy()]
        outputs = graphs.update(**inputs)
        mask = inputs["mask"]
        who, slot = (torch.rand(mask.shape) < mask * NEXT_QUESTIONS / len(history)).nonzero().T
        if len(who):
            asked = {one: inputs[one][who] for one in ("student", "gap")}
            asked |= {
                one: inputs[one][who, slot, None] for one in ("memory", "skills", "skill_gaps")
            }
            following.append(_as_examples(graphs, asked, outputs[0][who, None]))
        return [one.numpy() for one in outputs[:-1]]

    with torch.no_grad():
        runner = Runner(bundle, {name: partial(run, name) for name in INPUTS})
        found = list(_examples(graphs, runner, history))
    means, nexts = ([*map(torch.cat, zip(*own, strict=True))] for own in (found, following))

    def loss(examples: Sequence[Tensor], count: int) -> Tensor:
        some = torch.randint(len(examples[0]), [count])
        rows, target, student, memory, rested, lost, skill_gaps = (part[some] for part in examples)
        change = head(student, memory, embedding(rows, head.skill_table), lost, skill_gaps)
        return binary_cross_entropy_with_logits(rested + change, target)

    steps = max(LEAST_STEPS, PASSES * len(means[0]) // STUDENTS_PER_STEP)
    optimiser = torch.optim.AdamW(head.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps)
    for _ in range(steps):
        optimiser.zero_grad()
        total = loss(means, STUDENTS_PER_STEP) + NEXT_WEIGHT * loss(nexts, NEXT_PER_STEP)
        torch.autograd.backward(total)
        optimiser.step()
        schedule.step()


def _as_examples(graphs: Graphs, inputs: dict[str, Tensor], target: Tensor) -> _Examples:
    return (
        inputs["skills"][..., -1].long(),
        target.float().unsqueeze(-1),
        *graphs.recalled(**inputs),
    )


def _examples(graphs: Graphs, runner: Runner, history: pl.DataFrame) -> Iterator[_Examples]:
    random, vocabulary = np.random.default_rng(0), runner.vocabulary
    questions_of = defaultdict(list)
    for question, positions in zip(
        runner.manifest.questions, runner.manifest.question_skills, strict=True
    ):
        for position in positions:
            questions_of[runner.manifest.skills[position]].append(question)
    all_skills = list(questions_of)
    students = history["student_id"].unique(maintain_order=True)
    chosen = students.gather_every(-(-len(students) // MOST_STUDENTS)).implode()
    # Without tags, the answers take those that the model was trained with.
    runs = [
        answers_of(own.head(MOST_ANSWERS), {})
        for own in history.filter(pl.col("student_id").is_in(chosen)).partition_by("student_id")
    ]
    # The model will be asked after the end of its training.
    until = runner.manifest.trained_until
    now = until.timestamp() if until else None
    for states in _points(runner, runs, random):
        for group in batched(states, GROUP, strict=False):
            paused = [_paused(state, now, random.choice(PAUSES_S)) for state in group]
            practised = sorted({skill for state in group for skill in state.skills})
            skills = [practised[at] for at in random.permutation(len(practised))[:PRACTISED]]
            skills += [
                all_skills[at] for at in random.integers(len(all_skills), size=SKILLS - len(skills))
            ]
            asked = [
                [
                    vocabulary.look_up(own[at], ())
                    for at in random.permutation(len(own))[:QUESTIONS_PER_SKILL]
                ]
                for own in map(questions_of.__getitem__, skills)
            ]
            counts = np.array([len(own) for own in asked])
            predicted = runner.predict(paused, [one for own in asked for one in own], now)
            target = np.add.reduceat(predicted, counts.cumsum() - counts, 1) / counts
            inputs = runner.mastery_inputs(paused, [skills] * len(group), now)
            tensors = {name: torch.from_numpy(one) for name, one in inputs.items()}
            yield _as_examples(graphs, tensors, torch.from_numpy(target))


def _points(
    runner: Runner, runs: Sequence[Sequence[Answer]], random: np.random.Generator
) -> Iterator[list[State]]:
    """Everyone's state at a few random points of their history, the last of which is its end."""
    states = [State() for _ in runs]
    cuts = [
        [0, *sorted(random.integers(len(run), size=POINTS - 1).tolist()), len(run)] for run in runs
    ]
    for point in range(POINTS):
        parts = [run[own[point] : own[point + 1]] for run, own in zip(runs, cuts, strict=True)]
        if any(parts):
            runner.update(states, parts)
        yield states


def _paused(state: State, now: float | None, pause_s: float) -> State:
    """A copy whose last answer was `pause_s` before `now`."""
    if now is None or state.time is None:
        return state
    shift, copy = now - pause_s - state.time, deepcopy(state)
    copy.time = now - pause_s
    for known in copy.skills.values():
        known.time = known.time and known.time + shift
    return copy
