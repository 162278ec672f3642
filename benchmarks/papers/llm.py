"""Our models against a language model on dbe_kt22, under the 10+40 protocol."""

import random
import time

import numpy as np
import polars as pl

from benchmarks.papers import common, table
from benchmarks.papers.runs import finish, predictions
from learntrace.model.runtime import Model
from learntrace.model.state import State
from learntrace_training.data.history import answers_of, catalog_of
from learntrace_training.evaluation.metrics import measure
from learntrace_training.evaluation.protocol_names import Protocol
from learntrace_training.evaluation.protocols import CONTEXT, PREDICTED, scored_rows
from learntrace_training.evaluation.summary import Figures

LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SAMPLE, TUNING_SAMPLE = 15, 60
# The paper's way to cost a year.
STUDENTS_A_YEAR, DOLLARS_AN_HOUR = 100_000, 0.27
OURS = {
    row: table.CELLS[row, "dbe_kt22", Protocol.NEW_USER]
    for row in ("dynemb, Concat", "semkt", "sakt, question ids", "dkt, question ids", "bias")
}
RUNS = list(OURS.values())


def sample(part: str, size: int | None = None) -> list[pl.DataFrame]:
    """The first 50 responses of random students who have that many."""
    students = common.history("dbe_kt22", part).partition_by("student_id")
    long_enough = [s.head(CONTEXT + PREDICTED) for s in students if len(s) >= CONTEXT + PREDICTED]
    return random.Random(0).sample(long_enough, size) if size else long_enough


def language_model_replies(tuned: bool) -> dict:
    name = "llm-tuned" if tuned else "llm-zero-shot"
    if not common.saved(name):
        import torch

        from benchmarks.papers.language_model import LanguageModel

        torch.set_num_threads(1)
        model = LanguageModel(LANGUAGE_MODEL, common.questions())
        if tuned:
            model.tune(sample("train", TUNING_SAMPLE))
        students = sample("test", SAMPLE)
        start = time.process_time()
        replies = pl.concat(model.predict(student, CONTEXT) for student in students)
        result = replies.select("student_id", "score", "says_yes", "probability")
        seconds = (time.process_time() - start) / SAMPLE
        common.save(
            name,
            {"replies": result.to_dicts(), "seconds": seconds, "parameters": model.parameters},
        )
    return common.saved(name)


def seconds_per_student(bundle: bytes, students: list[pl.DataFrame]) -> float:
    """CPU time to take a student's 50 answers one by one, each with its prediction."""
    model = Model(bundle)
    runs = [answers_of(student, catalog_of(student)) for student in students]
    start = time.thread_time()
    for run in runs:
        state = State()
        for answer in run:
            model.update([state], [[answer]])
    return (time.thread_time() - start) / len(runs)


def quality(predicted: pl.DataFrame, guess: str = "probability") -> list[str]:
    """Accuracy and macro F1 of the `guess` column, then the AUC of the probabilities."""
    guessed = Figures.of(predicted.with_columns(probability=pl.col(guess).cast(pl.Float64)))
    auc = measure(predicted["score"].to_numpy(), predicted["probability"].to_numpy())["auc"]
    reach = np.ptp(guessed.intervals["accuracy"]) / 2
    accuracy = f"{guessed.metrics['accuracy']:.1%} ±{100 * reach:.1f}"
    return [accuracy, common.short(guessed.metrics["macro_f1"]), common.short(auc)]


def cost(parameters: int, seconds: float) -> list[str]:
    dollars = seconds * STUDENTS_A_YEAR / 3600 * DOLLARS_AN_HOUR
    return [f"{parameters:,}", f"{seconds:.2g}", f"{dollars:,.2f}"]


def main() -> None:
    finish(RUNS)
    students = sample("test")
    test = pl.concat(students)
    test = test.with_columns(scored=scored_rows(test, Protocol.TEN_FORTY))
    in_sample = pl.col("student_id").is_in([s["student_id"][0] for s in sample("test", SAMPLE)])
    mean = common.history("dbe_kt22", "train")["score"].mean()

    predicted = {row: predictions(run.bundle(), test) for row, run in OURS.items()}
    predicted["majority"] = test.filter("scored").with_columns(probability=mean)
    costs = {
        row: cost(run.result()["parameters"], seconds_per_student(run.bundle(), students))
        for row, run in OURS.items()
    }
    rows = [
        [row, *quality(found.filter(in_sample)), *costs.get(row, [""] * 3)]
        for row, found in predicted.items()
    ]
    for label, tuned in (("LoRA-tuned", True), ("zero-shot", False)):
        result = language_model_replies(tuned)
        figures = quality(pl.DataFrame(result["replies"]), "says_yes")
        rows.append([f"SmolLM2, {label}", *figures, *cost(result["parameters"], result["seconds"])])
    metrics = ["accuracy", "macro F1", "AUC"]
    common.print_table(
        [f"{SAMPLE} students", *metrics, "parameters", "seconds per student", "dollars a year"],
        rows,
    )
    common.print_table(
        [f"all {len(students)} students", *metrics],
        [[row, *quality(found)] for row, found in predicted.items()],
    )


if __name__ == "__main__":
    main()
