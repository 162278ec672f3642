"""What a student's own answers show of each skill. No model has a say in it.

A belief is a distribution over the student's true chance of knowing the answer to a question on
the skill. Each first try multiplies it by its likelihood. The chance may jump at any answer, as
when something clicks, and it may drop in a long pause.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learntrace.model.bundle import Floats
from learntrace.model.state import RECENT_QUESTIONS, Answer, SkillState, State
from learntrace.model.steps import DAY, Steps, waves

BINS = 20
CHANCES = (np.arange(BINS, dtype=np.float32) + 0.5) / BINS
PRIOR = np.full(BINS, 1 / BINS, np.float32)


def _moved(towards: Floats) -> Floats:
    """The change in a belief if the chance is drawn anew, but may only move one way."""
    change: Floats = towards / BINS - np.diag(towards.sum(1) / BINS)
    return change


_LOWER = np.tri(BINS, k=-1, dtype=np.float32)
FORGETTING = _moved(_LOWER)
# At each answer. A sudden loss is rare, so one slip after a long run is taken for a slip.
_JUMPS = 0.02 * _moved(_LOWER.T) + 0.003 * FORGETTING

# A question that returns sooner than this is a retry: the student may just recall its answer.
RETRY_MINUTES = 12 * 60
MOST_TRIED, MOST_TRIED_UNTIMED = 1000, 100
# Ignoring hinted answers would flatter those who take a hint whenever they are unsure.
HINTED_MISS = 0.5

# Nothing fades for so many days. A success after a pause adds to them, and a miss takes away.
LEAST_LASTING, SUCCESS_ADDS, MISS_TAKES, LONGEST_PAUSE = 7.0, 2.5, 0.5, 4.0

# A row holds the belief, then these.
EVIDENCE, LASTING = BINS, BINS + 1
_UNTRIED = np.append(PRIOR, [0, LEAST_LASTING]).astype(np.float32).tobytes()
_ROWS_PER_WAVE = 2048


class Marks(NamedTuple):
    """What N answers count for."""

    right: Floats
    wrong: Floats
    unaided: Floats  # 1 for a first try without a hint
    guess: Floats
    first_try: NDArray[np.bool_]


def rows_of(known: Sequence[SkillState | None]) -> Floats:
    joined = bytearray().join([(one and one.belief) or _UNTRIED for one in known])
    return np.ndarray((len(known), LASTING + 1), np.float32, joined)


def faded(rows: Floats, pause_s: Floats) -> Floats:
    """The beliefs after a pause. What is retained falls with the square root of its length."""
    belief, lasting = rows[..., :BINS], rows[..., LASTING:]
    days = pause_s[..., None] / DAY
    if not (days > lasting).any():
        return belief
    lost = 1 - np.sqrt(lasting / np.maximum(days, lasting))
    after: Floats = belief + lost * (belief @ FORGETTING)
    return after


def weigh(steps: Steps, marks: Marks) -> Floats:
    """Folds each run into its state's beliefs. Returns [2, N, K] rows: before and after."""
    right, wrong, unaided, guess = (column[:, None] for column in marks[:4])
    chance = guess + (1 - guess) * CHANCES
    likelihood = np.exp(right * np.log(chance) + wrong * np.log1p(-chance))[:, None]
    counts, worth = (right + wrong)[:, None], unaided * (1 - guess)
    success, miss = SUCCESS_ADDS * right * (1 - guess), MISS_TAKES * wrong
    days = steps.skill_gaps.clip(min=0) / DAY

    rows = rows_of([None, *steps.slot_states])
    before, after = both = np.empty((2, *steps.slots.shape, LASTING + 1), np.float32)
    for _, step in waves(steps.lengths, _ROWS_PER_WAVE):
        slots = steps.slots[step]
        row = before[step] = rows.take(slots, 0)
        belief, lasting = faded(row, steps.skill_gaps[step]), row[..., LASTING]
        belief = (belief + counts[step] * (belief @ _JUMPS)) * likelihood[step]
        row[..., :BINS] = belief / belief.sum(-1, keepdims=True)
        row[..., EVIDENCE] += worth[step]
        pause = np.minimum(days[step], LONGEST_PAUSE * lasting)
        change = success[step] * pause - miss[step] * np.minimum(pause, lasting)
        row[..., LASTING] = np.maximum(lasting + change, LEAST_LASTING)
        rows[slots] = after[step] = row
    for known, row in zip(steps.slot_states, rows[1:], strict=True):
        known.belief = row.tobytes()
    return both


def fresh_again(state: State, now: float) -> dict[int, float]:
    """By key, the questions that would be retries now, and when each no longer is."""
    ends = ((key, 60.0 * ((stamp >> 1) + RETRY_MINUTES)) for key, stamp in state.tried.items())
    return {key: end for key, end in ends if end > now}


def mark(states: Sequence[State], runs: Sequence[Sequence[Answer]], steps: Steps) -> Marks:
    """Tells first tries from retries, and notes each try in its state."""
    marks: list[float] = []
    next_key = iter(steps.key.astype(np.int64).tolist()).__next__
    for state, run in zip(states, runs, strict=True):
        tried, minute = state.tried, 0
        for _, _, score, time, _, hints, guess in run:
            key, minute = next_key(), int(time // 60) if time else 0
            earlier, missed = tried.pop(key, None), score < 0.5 or bool(hints)
            if earlier is not None and minute - (earlier >> 1) < RETRY_MINUTES:
                # Only the first miss is news.
                marks += (0, float(score < 0.5 and not earlier & 1), 0, guess, 0)
                missed = missed or bool(earlier & 1)
            elif hints:
                marks += (0, max(1 - score, HINTED_MISS), 0, guess, 1)
            else:
                marks += (score, 1 - score, 1, guess, 1)
            tried[key] = minute << 1 | missed
            if len(tried) > (MOST_TRIED if time else MOST_TRIED_UNTIMED):
                del tried[next(iter(tried))]
        while len(tried) > RECENT_QUESTIONS:
            oldest, stamp = next(iter(tried.items()))
            if minute - (stamp >> 1) < RETRY_MINUTES:
                break
            del tried[oldest]
    right, wrong, unaided, guesses, first = (
        np.fromiter(marks, np.float32, len(marks)).reshape(-1, 5).T
    )
    return Marks(right, wrong, unaided, guesses, first > 0)
