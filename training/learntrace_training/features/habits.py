"""Where a student lingers and where they hurry, and what that foretells of each question.

Times are factorised into a few habits, much as DynEmb factorises scores. An answer that is slow for
its question and its student adds that question's loadings to their habits. Each question has slopes
on the habits, cross-fitted like its difficulty: a network that learns them overfits.
"""

import numpy as np
import torch
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from learntrace.model.bundle import Floats
from learntrace_training.data.dataset import FOLDS, Dataset, Doubles
from learntrace_training.features.difficulty import Facts
from learntrace_training.features.replay import replay
from learntrace_training.features.tracker import Dynamics, Parts, Prompt, Reading, Tracker

# A huge bank gets fewer habits, which keeps its bundle small.
MOST_HABITS, MOST_CELLS = 16, 1_000_000
LEAST_RESPONSES, MOST_QUESTIONS = 20, 20_000
# A student starts as if they had given so many answers at everyone's pace.
PACE_DELAY = 6.0
# What is left of a habit after one more answer.
DECAY = 0.999
SLOPE_PRECISION = 400.0
# A longer time is a pause, and not time spent on a question.
SHORTEST_BREAK_S = 600.0


def habit_widths(data: Dataset) -> list[int]:
    """Of a student's state: their total slowness, the answers that it is over, and their habits."""
    _, measured = _log_times_spent(data)
    most = MOST_HABITS if measured.any() else 1
    return [1, 1, int(np.clip(MOST_CELLS // data.question_count, 1, most))]


def step_habits(
    state: Parts, duration_s: Tensor, gap: Tensor, usual_time: Tensor, loadings: Tensor
) -> list[Tensor]:
    total, count, habits = state
    spent, measured = _log_time_spent(duration_s, gap)
    slowness = (spent - usual_time) * measured
    lingering = _lingering(slowness, total, count) * measured
    return [total + slowness, count + measured, habits * DECAY + lingering * loadings]


def fit_habits(data: Dataset, expected: Doubles) -> Floats:
    """[versions, questions, 2 * habits + 2]: each question's usual log time, loadings, slopes and
    intercept. `expected` is each response's chance of being right."""
    widths = habit_widths(data)
    usual_time = _usual_times(data)
    loadings = _loadings(data, usual_time, widths[-1])
    table = np.zeros((FOLDS + 1, data.question_count, 2 * widths[-1] + 2), np.float32)
    if not loadings.any():
        return table
    rows = np.column_stack([np.zeros_like(usual_time), usual_time, loadings])
    no_ease = np.zeros((FOLDS + 1, data.skill_count, 1), np.float32)
    facts = Facts(np.broadcast_to(rows, (FOLDS + 1, *rows.shape)), no_ease)
    habits = replay(_Habits(widths), data, facts, data.fold).numpy()
    slopes, intercept = _regression(data, habits, expected)
    met = data.fold, data.steps.question
    if data.is_foretold_by((slopes[met] * habits).sum(1) + intercept[met], expected):
        np.concatenate([facts.questions[..., 1:], slopes, intercept[..., None]], -1, out=table)
    return table


def _log_time_spent(duration_s: Tensor, gap: Tensor) -> tuple[Tensor, Tensor]:
    """On an answer: its duration, or else the gap before it. Also 1 where that means anything."""
    spent = torch.where(duration_s > 0, duration_s, gap)
    return spent.clamp(min=1).log(), ((spent > 0) & (spent < SHORTEST_BREAK_S)).float()


def _log_times_spent(data: Dataset) -> tuple[Doubles, Doubles]:
    times = map(torch.from_numpy, (data.steps.outcome[:, 1], data.steps.gap))
    spent, measured = _log_time_spent(*times)
    return spent.double().numpy(), measured.double().numpy()


def _usual_times(data: Dataset) -> Floats:
    """Each question's mean log time, with one answer at the overall mean mixed in."""
    spent, measured = _log_times_spent(data)
    overall = spent @ measured / max(measured.sum(), 1)
    total, count = (
        np.bincount(data.steps.question, values, data.question_count)
        for values in (spent * measured, measured)
    )
    usual: Floats = ((total + overall) / (count + 1)).astype(np.float32)
    return usual


def _lingering(slowness: Tensor, total: Tensor, count: Tensor) -> Tensor:
    """Against the student's own pace. It is bounded, as a very long time is mostly distraction."""
    return (2 * (slowness - total / (count + PACE_DELAY))).tanh()


def _loadings(data: Dataset, usual_time: Floats, width: int) -> Floats:
    """No score goes in, so they cannot leak one."""
    question, student = data.steps.question, data.student
    spent, measured = _log_times_spent(data)
    slowness = (spent - usual_time[question]) * measured
    total, count = (np.bincount(student, values)[student] for values in (slowness, measured))
    lingering = _lingering(*map(torch.from_numpy, (slowness, total, count))).numpy() * measured
    common = data.common_questions(LEAST_RESPONSES, MOST_QUESTIONS)
    timed = np.intersect1d(common, question[measured > 0])
    loadings = np.zeros((data.question_count, width), np.float32)
    if len(timed):
        matrix = sparse.csr_array((lingering, (question, student)))[timed]
        left, _, _ = randomized_svd(matrix, min(width, *matrix.shape), random_state=0)
        loadings[timed, : left.shape[1]] = left
    return loadings


def _regression(data: Dataset, habits: Floats, expected: Doubles) -> tuple[Floats, Floats]:
    """Habits count against those that the question is usually met with, so its ease stays."""
    rows, error, weight = np.arange(len(habits)), data.score - expected, expected * (1 - expected)

    def total(values: Doubles) -> Doubles:
        return data.cross_fitted_sums(rows, data.steps.question, values, data.question_count)

    errors, information = total(error), total(weight) + 1
    slopes = np.zeros((*errors.shape, habits.shape[1]), np.float32)
    intercept = np.zeros(errors.shape, np.float32)
    for column, habit in enumerate(habits.T):
        usual = total(weight * habit) / information
        spread = total(weight * habit**2) - usual**2 * information
        slopes[..., column] = (total(error * habit) - usual * errors) / (spread + SLOPE_PRECISION)
        intercept -= slopes[..., column] * usual
    return slopes, intercept


class _Habits(Tracker):
    def __init__(self, widths: list[int]) -> None:
        super().__init__(Dynamics())
        self.student_widths += widths

    def features(self, student: Parts, memory: Parts, prompt: Prompt, reading: Reading) -> Tensor:
        return student[-1]

    def step(
        self, student: Parts, memory: Parts, prompt: Prompt, reading: Reading, outcome: Parts
    ) -> tuple[list[Tensor], list[Tensor]]:
        mine, kept = super().step(student, memory, prompt, reading, outcome)
        usual_time, loadings = prompt.facts[..., :1], prompt.facts[..., 1:]
        moved = step_habits(student[len(mine) :], outcome[1], prompt.gap, usual_time, loadings)
        return mine + moved, kept
