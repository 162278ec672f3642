"""A bundle's figures on one history: overall, with intervals, and by slice."""

import io
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from learntrace.model.bundle import Bundle
from learntrace.model.runtime import Model
from learntrace.types.errors import InvalidInputError
from learntrace_training.evaluation.metrics import Metrics, intervals, measure
from learntrace_training.evaluation.predictions import predict_history
from learntrace_training.evaluation.protocol_names import Protocol
from learntrace_training.evaluation.protocols import POSITION, scored_rows
from learntrace_training.evaluation.verdicts import MasteryFigures, mastery_figures, tries_of

FIRST_ANSWERS = 10
RARE_BELOW = 10  # training responses

HEADINGS = {
    "auc": "AUC",
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "log_loss": "log loss",
    "ece": "ECE",
}
_SLICES = {
    "first_answers": pl.col("position") < FIRST_ANSWERS,
    "later_answers": pl.col("position") >= FIRST_ANSWERS,
    "common_questions": pl.col("trained_on") >= RARE_BELOW,
    "rare_questions": pl.col("trained_on").is_between(1, RARE_BELOW - 1),
    "unseen_questions": pl.col("trained_on") == 0,
}
_TOO_FEW = {
    Protocol.NEW_USER: "The file holds no responses.",
    Protocol.MOST_RECENT: "No student has the 5 responses that Most Recent needs.",
    Protocol.TEN_FORTY: "No student has the 50 responses that 10+40 needs.",
}


@dataclass(frozen=True)
class Figures:
    responses: int
    students: int
    metrics: Metrics
    intervals: dict[str, tuple[float, float] | None]

    @classmethod
    def of(cls, predictions: pl.DataFrame) -> Self:
        score, probability = predictions["score"].to_numpy(), predictions["probability"].to_numpy()
        student = predictions["student_id"].rank("dense").to_numpy()
        exact = measure(score, probability)
        bounds = intervals(score, probability, student, exact)
        return cls(len(predictions), int(student.max()), exact, bounds)

    def as_json(self) -> dict[str, Any]:
        counts = {"responses": self.responses, "students": self.students}
        return {**self.metrics, **counts, "intervals": self.intervals}

    def as_text(self, metric: str) -> str:
        """The figure, and its interval on a second line."""
        value, bounds = self.metrics[metric], self.intervals[metric]
        if value is None:
            return "undefined"
        ends = "-".join(f"{end:.3f}".removeprefix("0") for end in bounds or ())
        return f"{value:.3f}\n{ends}".strip()


@dataclass(frozen=True)
class Evaluation:
    model_id: str
    protocol: Protocol
    # The scored rows of the history, each with its `probability`.
    predictions: pl.DataFrame
    overall: Figures
    slices: dict[str, Figures]
    mastery: MasteryFigures | None  # None if no scored response is a first try

    def as_json(self) -> dict[str, Any]:
        return {
            "model": self.model_id,
            "protocol": self.protocol,
            **self.overall.as_json(),
            "slices": {name: figures.as_json() for name, figures in self.slices.items()},
            "mastery": self.mastery and self.mastery._asdict(),
        }

    def as_table(self) -> list[list[str]]:
        """A header, then a row for all responses and one for each slice."""
        rows = [["", "responses", *HEADINGS.values()]]
        for name, figures in {"all": self.overall, **self.slices}.items():
            cells = map(figures.as_text, HEADINGS)
            rows.append([name.replace("_", " "), f"{figures.responses:,}", *cells])
        return rows


def evaluate(
    content: bytes, history: pl.DataFrame, protocol: Protocol = Protocol.NEW_USER
) -> Evaluation:
    model = Model(content)
    scored = scored_rows(history, protocol)
    if not scored.any():
        raise InvalidInputError(f"{_TOO_FEW[protocol]} There is nothing to score.")
    counts = _training_counts(Bundle.from_bytes(content))
    predictions = history.with_columns(
        probability=predict_history(model, history),
        position=POSITION,
        trained_on=pl.col("question_id").replace_strict(counts, default=0, return_dtype=pl.Int64),
    ).filter(scored)
    parts = {name: predictions.filter(belongs) for name, belongs in _SLICES.items()}
    slices = {
        name: Figures.of(part) for name, part in parts.items() if 0 < len(part) < len(predictions)
    }
    tries = tries_of(model, history)
    tries = tries.filter(scored.gather(tries["row"]))
    mastery = mastery_figures(tries) if len(tries) else None
    return Evaluation(model.id, protocol, predictions, Figures.of(predictions), slices, mastery)


def _training_counts(bundle: Bundle) -> dict[str, int]:
    questions = bundle.manifest.questions
    stored = bundle.extras.get("question_counts.npy")
    if stored is None:
        return dict.fromkeys(questions, RARE_BELOW)
    # Questions that were added after training have no count.
    return dict(zip(questions, np.load(io.BytesIO(stored)).tolist(), strict=False))
