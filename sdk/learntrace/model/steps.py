"""Turns answers into the arrays that models take. Training and serving both use it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learntrace.model.bundle import Floats
from learntrace.model.state import Answer, SkillState, State
from learntrace.model.vocabulary import Vocabulary

DAY = 86_400.0
UNKNOWN = -1.0  # a day, gap, duration or count of hints that nobody recorded
WORTH_A_CALL = 128  # so many places of padding take as long as another call
FEW_STUDENTS = 8  # whose padding costs less than looking for it

Ints = NDArray[np.int64]


def gap_between(earlier: float | None, later: float | None) -> float:
    if earlier is None or later is None:
        return UNKNOWN
    return later - earlier if later > earlier else 0.0


def day_of(time: float | None) -> float:
    return UNKNOWN if time is None else time / DAY


@dataclass(slots=True)
class Steps:
    """N answers, student after student, with their skills padded to K."""

    lengths: list[int]  # answers per student
    question: Ints  # [N] rows of the question table
    key: Floats  # [N]
    day: Floats  # [N] days since 1970
    gap: Floats  # [N] seconds since the student's previous answer
    outcome: Floats  # [N, 3] score, duration in seconds, hints
    record: NDArray[np.float64]  # [N, 2] the student's earlier answers, and the sum of their scores
    subjects: Ints  # [N, 2] see `KnownQuestion`
    skills: Ints  # [N, K] rows of the skill table
    skill_gaps: Floats  # [N, K] seconds since the student's previous answer on that skill
    slots: Ints  # [N, K] one number per pair of student and skill, from 1; 0 is padding
    attempts: Ints  # [N, K] answers on that skill, with this one
    # A model fills in these two.
    forecast: Floats  # [N] before the answer
    mastery: Floats  # [N, K] after it
    slot_states: list[SkillState]  # the state of slot i is at i - 1
    practised: list[dict[str, int]]  # for each student, the answers' skills with their slots


def take_steps(
    vocabulary: Vocabulary, states: Sequence[State], runs: Sequence[Sequence[Answer]]
) -> Steps:
    """Encodes each student's run of answers, and moves the states' clocks and counts past it."""
    per_answer: list[float] = []
    per_skill: list[float] = []
    slot_states: list[SkillState] = []
    practised: list[dict[str, int]] = []
    look_up = vocabulary.look_up
    for state, run in zip(states, runs, strict=True):
        slots: dict[str, int] = {}
        practised.append(slots)
        for question_id, tags, score, time, duration_s, hints, _ in run:
            row, key, skills, skill_rows, subjects = look_up(question_id, tags)
            per_answer += (
                len(skills),
                row,
                key,
                day_of(time),
                gap_between(state.time, time),
                score,
                UNKNOWN if duration_s is None else duration_s,
                UNKNOWN if hints is None else hints,
                state.answers,
                state.earned,
            )
            per_answer += subjects
            state.time = time
            state.answers += 1
            state.earned += score
            for skill, skill_row in zip(skills, skill_rows, strict=True):
                if (known := state.skills.get(skill)) is None:
                    known = state.skills[skill] = SkillState(b"")
                if skill not in slots:
                    slot_states.append(known)
                    slots[skill] = len(slot_states)
                known.attempts += 1
                per_skill += (
                    skill_row,
                    gap_between(known.time, time),
                    slots[skill],
                    known.attempts,
                )
                known.time = time

    answers = np.fromiter(per_answer, float, len(per_answer)).reshape(-1, 12)
    padded = pad(np.fromiter(per_skill, float, len(per_skill)).reshape(-1, 4), answers[:, 0])
    return Steps(
        lengths=[len(run) for run in runs],
        question=answers[:, 1].astype(np.int64),
        key=answers[:, 2].astype(np.float32),
        day=answers[:, 3].astype(np.float32),
        gap=answers[:, 4].astype(np.float32),
        outcome=answers[:, 5:8].astype(np.float32),
        record=answers[:, 8:10],
        subjects=answers[:, 10:].astype(np.int64),
        skills=padded[..., 0].astype(np.int64),
        skill_gaps=padded[..., 1].astype(np.float32),
        slots=padded[..., 2].astype(np.int64),
        attempts=padded[..., 3].astype(np.int64),
        forecast=np.zeros(len(answers), np.float32),
        mastery=np.zeros(padded.shape[:2], np.float32),
        slot_states=slot_states,
        practised=practised,
    )


def pad(rows: NDArray[Any], counts: NDArray[Any]) -> NDArray[Any]:
    """Deals `rows` out to groups of the given sizes, none empty, and fills them up with zeros."""
    if len(rows) == len(counts):
        return rows[:, None]
    filled = np.arange(counts.max()) < counts[:, None]
    padded = np.zeros((*filled.shape, rows.shape[1]), rows.dtype)
    padded[filled] = rows
    return padded


def waves(lengths: Sequence[int], most: int) -> Iterator[tuple[Ints | slice, Ints | slice]]:
    """Yields (students, steps): every student's first step, then every second, `most` at a time."""
    if len(lengths) == 1:
        yield from ((slice(1), slice(step, step + 1)) for step in range(lengths[0]))
        return
    counts = np.array(lengths, dtype=np.int64)
    longest_first = np.argsort(-counts, kind="stable")
    starts = (np.cumsum(counts) - counts)[longest_first]
    sizes = len(counts) - np.cumsum(np.bincount(counts))[:-1]
    for wave, size in enumerate(sizes.tolist()):
        for first, last in pairwise([*range(0, size, most), size]):
            yield longest_first[first:last], starts[first:last] + wave


def narrow_waves(steps: Steps, most: int) -> Iterator[tuple[Ints | slice, Ints | slice, int]]:
    """`waves`, with how many skills' columns each needs. Padding costs as much as a skill does."""
    widest = steps.slots.shape[1]
    if widest == 1 or len(steps.lengths) <= FEW_STUDENTS:
        yield from ((who, step, widest) for who, step in waves(steps.lengths, most))
        return
    widths = np.count_nonzero(steps.slots, 1)
    for wave in waves(steps.lengths, len(widths)):
        both = np.array(wave)
        own = widths[both[1]]
        is_single = own == 1
        apart = is_single.sum() * (own.max() - 1) >= WORTH_A_CALL
        for part in (both[:, is_single], both[:, ~is_single]) if apart else (both,):
            for first in range(0, part.shape[1], most):
                who, step = part[:, first : first + most]
                yield who, step, int(widths[step].max())
