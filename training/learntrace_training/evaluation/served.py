"""Replays a history as an install would serve it: the model, and what is learnt across students."""

import numpy as np
import polars as pl

from learntrace.model.bundle import Floats
from learntrace.model.runtime import Model
from learntrace.model.state import State
from learntrace.model.steps import Ints, take_steps
from learntrace.tutoring import calibration
from learntrace.tutoring.evidence import mark
from learntrace_training.evaluation.predictions import runs_of

CURVES_AT_ONCE = 50_000


def predict_as_served(model: Model, history: pl.DataFrame) -> Floats:
    """For each row, the chance of a right answer given all the rows above it."""
    probability, parts = np.empty(len(history), np.float32), []
    for rows, runs in runs_of(history):
        states = [State() for _ in runs]
        steps = take_steps(model.vocabulary, states, runs)
        probability[rows] = model.run_steps(states, steps)
        columns = rows, steps.subjects, steps.record, mark(states, runs, steps).first_try
        parts.append([column[steps.question == 0] for column in columns])
    rows, subjects, record, first_try = map(np.concatenate, zip(*parts, strict=True))
    order = rows.argsort()
    rows, first_try = rows[order], first_try[order]
    cases = calibration.cases_of(0, subjects[order], probability[rows], record[order])
    tallies = calibration.tallies_of(cases, history["score"].to_numpy()[rows])
    terms = calibration.products(tallies)[1] * first_try[:, None]
    sums = np.stack([_earlier(subject, terms) for subject in cases.subjects.T], 1)
    for first in range(0, len(rows), CURVES_AT_ONCE):
        some = slice(first, first + CURVES_AT_ONCE)
        curves = calibration.curves(sums[some])
        probability[rows[some]] = calibration.chance_on(*curves, cases.standing[some])
    return probability


def _earlier(subjects: Ints, terms: Ints) -> Ints:
    """For each row, the sum of the rows above it that have its subject."""
    order = subjects.argsort(kind="stable")
    running = terms[order].cumsum(0) - terms[order]
    sums = np.empty_like(terms)
    sums[order] = running - running[np.searchsorted(subjects[order], subjects[order])]
    return sums
