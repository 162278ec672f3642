"""How the predictions that were served have turned out, and whether to retrain."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple, Self

import polars as pl

from learntrace.engine.tracer import Tracer
from learntrace.formats.frames import response_frames
from learntrace.model.runtime import Model
from learntrace.model.vocabulary import OVERALL
from learntrace.store import tenants
from learntrace.store.transaction import Mode
from learntrace.types.errors import InvalidInputError
from learntrace_training.evaluation.baseline import always_right, baseline
from learntrace_training.evaluation.metrics import Metrics, measure
from learntrace_training.evaluation.protocols import POSITION
from learntrace_training.evaluation.served import predict_as_served
from learntrace_training.evaluation.summary import FIRST_ANSWERS
from learntrace_training.lifecycle.improve import CONFIDENCE, chance_of_gain

RECENT = timedelta(weeks=4)
MOST_WEEKS = 52
LEAST_ANSWERS = 500  # for a verdict
LEAST_IN_SLICE, LEAST_IN_GROUP = 30, 5  # answers; students, as fewer would be shown up
MOST_ECE, MOST_UNSEEN, MOST_FALL, STUDENTS_TO_TRAIN = 0.05, 0.2, 0.03, 100


class Slice(NamedTuple):
    answers: int
    students: int
    model: Metrics
    baseline: Metrics
    always_right: float

    @classmethod
    def of(cls, rows: pl.DataFrame, column: str = "predicted") -> Self:
        model, simple = (
            measure(rows["score"].to_numpy(), rows[name].to_numpy())
            for name in (column, "baseline")
        )
        return cls(len(rows), rows["student_id"].n_unique(), model, simple, always_right(rows))


@dataclass(frozen=True)
class Monitoring:
    model_id: str
    good: bool | None  # None: too early to say
    retrain: bool
    verdict: list[str]
    slices: dict[str, dict[str, Slice]]  # by what they are cut by, then by name
    recent: pl.DataFrame

    def as_json(self) -> dict[str, Any]:
        slices = {
            by: {name: one._asdict() for name, one in own.items()}
            for by, own in self.slices.items()
        }
        verdict = {"good": self.good, "retrain": self.retrain, "verdict": " ".join(self.verdict)}
        return {"model": self.model_id, **verdict, **slices}


def monitor(
    tracer: Tracer, tenant: str, groups: pl.DataFrame | None = None, candidate: Model | None = None
) -> Monitoring:
    """`groups` has `student_id` and `group`. Recent is four weeks, up to the last live answer."""
    active = tracer.models.active(tenant)
    log = (
        pl.concat(frame.drop("context") for frame in response_frames(tracer.database, tenant))
        .sort("occurred_at", "recorded_at", "event_id")
        .with_columns(
            baseline=baseline(),
            position=POSITION,
            is_live=pl.col("live")
            & pl.col("predicted").is_not_null()
            & pl.col("occurred_at").is_not_null(),
        )
    )
    age = pl.col("occurred_at").filter("is_live").max() - pl.col("occurred_at")
    log = log.with_columns(is_recent=(pl.col("is_live") & (age < RECENT)).fill_null(False))
    live, recent = log.filter("is_live", age < timedelta(weeks=MOST_WEEKS)), log.filter("is_recent")
    if recent.is_empty():
        none = "Too early to say: no answer has been predicted live. Imported ones do not count."
        return Monitoring(active.id, None, False, [none], {}, recent)

    skills = recent.explode("skills", empty_as_null=True).with_columns(
        pl.col("skills").fill_null(OVERALL)
    )
    is_new = pl.col("position") < FIRST_ANSWERS
    slices = {
        "recent": {"all": Slice.of(recent)},
        "students": _cut(recent, pl.when(is_new).then(pl.lit("new")).otherwise(pl.lit("known"))),
        "week": _cut(live, pl.col("occurred_at").dt.truncate("1w").dt.strftime("%F")),
        "skill": _cut(skills, pl.col("skills")),
        "by_model": _cut(recent, pl.col("model_id")),
    }
    if groups is not None:
        joined = recent.join(groups, "student_id")
        if joined.is_empty():
            raise InvalidInputError(
                "--groups: none of its students has a recent answer. Check the ids."
            )
        own = _cut(joined, pl.col("group")).items()
        slices["group"] = {name: one for name, one in own if one.students >= LEAST_IN_GROUP}
    good, retrain, verdict = _judge(active, live, recent, log["student_id"].n_unique())
    if candidate:
        with tracer.transaction(Mode.READ) as transaction:
            row = tenants.find(transaction, tenant)
        candidate = candidate.under_names(row.renamed) if row and row.renamed else candidate
        slices["comparison"], said = _compare(active, candidate, log)
        verdict.append(said)
    return Monitoring(active.id, good, retrain, verdict, slices, recent)


def _cut(rows: pl.DataFrame, by: pl.Expr) -> dict[str, Slice]:
    parts = rows.with_columns(part=by).partition_by("part", as_dict=True)
    return {
        name: Slice.of(parts[name,])
        for (name,) in sorted(parts)
        if len(parts[name,]) >= LEAST_IN_SLICE
    }


def _judge(
    active: Model, live: pl.DataFrame, recent: pl.DataFrame, students: int
) -> tuple[bool | None, bool, list[str]]:
    own = recent.filter(model_id=active.id)
    if len(own) < LEAST_ANSWERS or own["score"].n_unique() < 2:
        has = f"{active.id} has {len(own):,}"
        needs = f"It takes {LEAST_ANSWERS} recent answers, some right and some wrong"
        return None, False, [f"Too early to say. {needs}; {has}."]
    now, faults, reasons = Slice.of(own), [], []
    auc, ece = now.model["auc"] or 0, now.model["ece"] or 0
    if chance_of_gain(own, own["baseline"].to_numpy(), own["predicted"].to_numpy()) > 0.5:
        faults.append("it does no better than each question's mean score")
    if ece > MOST_ECE + len(own) ** -0.5:  # which chance alone may add
        faults.append(f"its chances are off by {100 * ece:.0f} points on average")
    earlier = live.filter(~pl.col("is_recent"), model_id=active.id)
    if len(earlier) >= LEAST_ANSWERS:
        # Against the baseline, since other weeks bring other questions.
        fall = _lead(Slice.of(earlier)) - _lead(now)
        if fall > MOST_FALL + len(own) ** -0.5:
            reasons.append(f"its lead in AUC over the baseline has fallen by {fall:.2f}")
    unseen = 1 - own["question_id"].is_in(active.manifest.questions).to_numpy().mean()
    if not active.manifest.questions and students >= STUDENTS_TO_TRAIN:
        reasons.append(f"you have {students:,} students, enough for a model of your own")
    elif active.manifest.questions and unseen > MOST_UNSEEN:
        reasons.append(
            f"{unseen:.0%} of recent answers are to questions that it was not trained on"
        )
    quality = (
        f"The model is not good enough: {', and '.join(faults)}."
        if faults
        else f"The model is good: its AUC is {auc:.2f} against the baseline's "
        f"{now.baseline['auc'] or 0:.2f}, and its chances are off by "
        f"{100 * ece:.1f} points on average."
    )
    why = f", as {', and '.join(reasons)}" if reasons else ""
    advice = (
        f"Retrain{why}: run `learntrace train --activate`."
        if faults or reasons
        else "There is no need to retrain."
    )
    return not faults, bool(faults or reasons), [quality, advice]


def _lead(one: Slice) -> float:
    return (one.model["auc"] or 0) - (one.baseline["auc"] or 0)


def _compare(active: Model, candidate: Model, log: pl.DataFrame) -> tuple[dict[str, Slice], str]:
    """Both replay the whole log, as if each had served it."""
    cutoffs = [until for one in (active, candidate) if (until := one.manifest.trained_until)]
    is_fair = pl.col("is_recent") & (pl.col("occurred_at") > max(cutoffs) if cutoffs else True)
    rows = log.with_columns(
        active=predict_as_served(active, log), candidate=predict_as_served(candidate, log)
    ).filter(is_fair)
    if len(rows) < LEAST_IN_SLICE:
        return (
            {},
            "The candidate cannot be judged yet: too few answers are newer than its training.",
        )
    gain = chance_of_gain(rows, rows["candidate"].to_numpy(), rows["active"].to_numpy())
    how = "better than" if gain >= CONFIDENCE else "not clearly better than"
    said = f"The candidate is {how} {active.id} on {len(rows):,} recent answers."
    if candidate.manifest.questions and not candidate.manifest.trained_until:
        said += " It has no training cutoff, so it may have been trained on them."
    return {name: Slice.of(rows, name) for name in ("active", "candidate")}, said
