"""Retraining that can run unattended: a candidate is activated only if it is shown to be better."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from learntrace.engine.tracer import Tracer
from learntrace.formats.frames import response_frames
from learntrace.model.bundle import Bundle, Floats
from learntrace.model.runtime import Model
from learntrace_training.directions import check_directions
from learntrace_training.evaluation.metrics import Metrics, measure
from learntrace_training.evaluation.served import predict_as_served

HELD_OUT_SHARE, MOST_HELD_OUT = 0.15, 50_000
LEAST_TRAINING, LEAST_HELD_OUT, LEAST_STUDENTS = 300, 50, 5
RESAMPLES, CONFIDENCE = 1000, 0.95

type Fit = Callable[[pl.DataFrame], Bundle]

# Where a response stands against a model's cutoff. An untimed one has only its time of arrival.
_WHEN = pl.coalesce("occurred_at", "recorded_at")


@dataclass(frozen=True)
class Decision:
    activated: bool
    reason: str
    active_model: str
    candidate: Bundle | None = None
    comparison: dict[str, Metrics] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "candidate"}


def read_log(tracer: Tracer, tenant: str) -> pl.DataFrame:
    unused = "event_id", "context", "predicted", "model_id", "live"
    return pl.concat(frame.drop(unused) for frame in response_frames(tracer.database, tenant))


def fit_on_log(fit: Fit, log: pl.DataFrame) -> Bundle:
    bundle = fit(log)
    cutoff = {"trained_until": log.select(_WHEN.max()).item()}
    return replace(bundle, manifest=bundle.manifest.model_copy(update=cutoff))


def improve(tracer: Tracer, tenant: str, fit: Fit) -> Decision:
    """Trains on all but the latest responses, on which it then faces the active model."""
    active, log = tracer.models.active(tenant), read_log(tracer, tenant)
    held_out = _held_out(log, active.manifest.trained_until)
    earlier, latest = log.filter(~held_out), log.filter(held_out)
    if shortage := _shortage(earlier, latest):
        return Decision(False, f"Kept {active.id}: too little data. {shortage}", active.id)

    candidate = fit_on_log(fit, earlier)
    model = Model(candidate.to_bytes())
    # Each is scored with what it would have learnt by itself, from all the answers before.
    in_order = log.with_columns(held_out=held_out).sort(
        "occurred_at", "recorded_at", maintain_order=True
    )
    scored = in_order["held_out"].to_numpy()
    new, old = (predict_as_served(one, in_order)[scored] for one in (model, active))
    latest = in_order.filter("held_out")
    score = latest["score"].to_numpy()
    comparison = {"candidate": measure(score, new), "active": measure(score, old)}
    figures = (
        f"On the latest {len(latest):,} responses, which neither was trained on, the candidate has "
        f"{_in_words(comparison['candidate'])}; {active.id} has {_in_words(comparison['active'])}."
    )

    def kept(why: str) -> Decision:
        return Decision(
            False, f"Kept {active.id}: {why}. {figures}", active.id, candidate, comparison
        )

    if chance_of_gain(latest, new, old) < CONFIDENCE:
        return kept("the candidate's log loss is not clearly lower")
    if (comparison["candidate"]["auc"] or 0) < (comparison["active"]["auc"] or 0):
        return kept("the candidate's AUC is lower")
    if problems := check_directions(model, log):
        return kept(f"the candidate fails the direction checks ({'; '.join(problems)})")
    if (now := tracer.models.active(tenant).id) != active.id:
        reason = f"Kept {now}: it was activated while the candidate was being trained."
        return Decision(False, reason, now, candidate, comparison)
    model_id = tracer.models.activate(tenant, candidate.to_bytes())
    reason = f"Activated {model_id}: it is better, and passes the direction checks. {figures}"
    return Decision(True, reason, model_id, candidate, comparison)


def _held_out(log: pl.DataFrame, trained_until: datetime | None) -> pl.Series:
    when = log.select(_WHEN).to_series()
    if log.is_empty():
        return when.is_null()
    cutoff = when.sort()[-min(int(HELD_OUT_SHARE * len(log)), MOST_HELD_OUT) - 1]
    return when > max(cutoff, trained_until or cutoff)


def _shortage(earlier: pl.DataFrame, latest: pl.DataFrame) -> str:
    for rows, least, purpose in (
        (earlier, LEAST_TRAINING, "to train on"),
        (latest, LEAST_HELD_OUT, "to compare on, newer than the active model's training"),
    ):
        students = rows["student_id"].n_unique()
        if len(rows) < least or students < LEAST_STUDENTS:
            return (
                f"It takes {least:,} responses of {LEAST_STUDENTS} students {purpose}, "
                f"and there are {len(rows):,} of {students}."
            )
    return ""


def chance_of_gain(rows: pl.DataFrame, new: Floats, old: Floats) -> float:
    """How often the new predictions have the lower log loss, when students are resampled."""
    score = rows["score"].to_numpy()
    gain = _log_loss(score, old) - _log_loss(score, new)
    by_student = np.bincount(rows["student_id"].rank("dense").to_numpy() - 1, gain)
    random = np.random.default_rng(0)
    totals = [random.choice(by_student, len(by_student)).sum() for _ in range(RESAMPLES)]
    return float(np.mean(np.array(totals) > 0))


def _log_loss(score: Floats, probability: Floats) -> Floats:
    probability = probability.clip(1e-6, 1 - 1e-6)
    losses: Floats = -score * np.log(probability) - (1 - score) * np.log1p(-probability)
    return losses


def _in_words(metrics: Metrics) -> str:
    auc = "no AUC" if metrics["auc"] is None else f"AUC {metrics['auc']:.3f}"
    return f"{auc} and log loss {metrics['log_loss']:.4f}"
