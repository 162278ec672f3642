"""Checks that a model's mastery moves the right way. They run through the serving runtime."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from learntrace.model.bundle import Floats
from learntrace.model.runtime import Model
from learntrace.model.state import Answer, State
from learntrace.model.steps import DAY, take_steps
from learntrace_training.data.history import answers_of, catalog_of

LEAST_RIGHT_WAY = 0.99
ROUNDING = 1e-6
SAMPLED_STUDENTS, SAMPLED_ANSWERS, SAMPLED_QUESTIONS = 200, 200, 40
RUN, LONG_RUN = 20, 10_000
MINUTE, YEAR = 60.0, 365.25 * DAY
UNSEEN = Answer("an unseen question", ("an unseen skill", "another unseen skill"), 1.0)


def check_directions(model: Model, history: pl.DataFrame, long_run: int = LONG_RUN) -> list[str]:
    """What is wrong with the model, in words. The history supplies real students and questions."""
    students = history["student_id"].unique(maintain_order=True).head(SAMPLED_STUDENTS)
    sample = history.filter(pl.col("student_id").is_in(students.implode()))
    sample = sample.group_by("student_id", maintain_order=True).head(SAMPLED_ANSWERS)
    questions = history.unique("question_id", keep="first", maintain_order=True)
    questions = questions.gather_every(-(-len(questions) // SAMPLED_QUESTIONS))
    probes = [UNSEEN, *answers_of(questions, catalog_of(history))]

    problems = [*_check_runs(model, probes), *_check_extremes(model, probes[-1], long_run)]
    if (share := share_moving_right(model, sample)) < LEAST_RIGHT_WAY:
        problems.append(f"only {share:.1%} of real answers move mastery the right way")
    return problems


def share_moving_right(model: Model, history: pl.DataFrame) -> float:
    """Of right and wrong answers, the share after which no skill's mastery went the other way."""
    catalog = catalog_of(history)
    runs = [answers_of(rows, catalog) for rows in history.partition_by("student_id")]
    score = np.array([answer.score for run in runs for answer in run])
    moves = _moves(model, [State() for _ in runs], runs)[(score == 0) | (score == 1)]
    return float((moves >= -ROUNDING).all(1).mean()) if len(moves) else 1.0


def _moves(model: Model, states: Sequence[State], runs: Sequence[Sequence[Answer]]) -> Floats:
    """[N, K]: how far each answer moves each skill its own way. Padding moves by 1."""
    steps = take_steps(model.vocabulary, states, runs)
    before, after = model.moves(states, steps)
    return np.where(
        steps.slots > 0, (after - before) * (2 * steps.outcome[:, :1] - 1), np.float32(1)
    )


def _mastery(model: Model, state: State, answer: Answer, now: float | None) -> Floats:
    skills = model.vocabulary.look_up(answer.question_id, answer.skills).skills
    return model.mastery([state], [skills], now).ravel()


def _run(probe: Answer, score: float, length: int) -> list[Answer]:
    return [Answer(probe.question_id, probe.skills, score, step * MINUTE) for step in range(length)]


def _check_runs(model: Model, probes: list[Answer]) -> Iterator[str]:
    for score, name in ((1.0, "right"), (0.0, "wrong")):
        runs = [_run(probe, score, RUN) for probe in probes]
        states = [State() for _ in runs]
        moves = _moves(model, states, runs)
        if not (moves >= -ROUNDING).all():
            yield f"a run of {name} answers moves mastery the wrong way"
        if not (moves[::RUN] > 0).all():
            yield f"a first {name} answer leaves a skill's mastery where it was"
        times = [RUN * MINUTE + pause for pause in (0, DAY, 30 * DAY, YEAR, 10 * YEAR)]
        fading = (
            [_mastery(model, state, probe, now) for now in times]
            for state, probe in zip(states, probes, strict=True)
        )
        if not all((b <= a + ROUNDING).all() for seen in fading for a, b in pairwise(seen)):
            yield f"time alone raises mastery after {name} answers"


def _check_extremes(model: Model, probe: Answer, length: int) -> Iterator[str]:
    states = [State(), State()]
    question = model.vocabulary.look_up(probe.question_id, probe.skills)
    predicted = model.update(states, [_run(probe, 1.0, length), _run(probe, 0.0, length)])
    end = length * MINUTE
    strong, weak = (_mastery(model, state, probe, end) for state in states)
    later = [_mastery(model, state, probe, end + 10 * YEAR) for state in states]
    values = np.concatenate(
        [predicted, strong, weak, *later, model.predict(states, [question], end + 10 * YEAR)[:, 0]]
    )
    if not ((values >= 0) & (values <= 1)).all():
        yield f"{length:,} answers or a gap of ten years give a value that is no probability"
    if not ((strong > 0.8).all() and (weak < 0.2).all()):
        yield f"{length:,} answers that are all right or all wrong leave mastery undecided"
