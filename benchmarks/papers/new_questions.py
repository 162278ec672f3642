"""SemKT on questions of dbe_kt22 that it never trained on, a fifth of them at a time."""

import polars as pl

from benchmarks.papers import common
from benchmarks.papers.runs import Run, finish, predictions, split, texts, withheld_questions
from learntrace.model.bundle import Bundle
from learntrace_training.evaluation.metrics import measure
from learntrace_training.evaluation.protocol_names import Protocol
from learntrace_training.features.new_questions import add_questions

FIFTHS = [Run("dbe_kt22", "semkt", with_text=True, withheld=fifth) for fifth in range(5)]
COMPLETE = Run("dbe_kt22", "semkt", with_text=True)
RUNS = [*FIFTHS, COMPLETE]


def with_text_added(run: Run) -> bytes:
    return add_questions(Bundle.from_bytes(run.bundle()), common.questions(), texts()).to_bytes()


def main() -> None:
    finish(RUNS)
    _, test = split("dbe_kt22", Protocol.NEW_USER)
    rows = []
    for label, bundle_of in {
        "not added: skills alone": Run.bundle,
        "added by their text": with_text_added,
        "trained on their responses": lambda _: COMPLETE.bundle(),
    }.items():
        parts = [
            predictions(bundle_of(run), test).filter(
                pl.col("question_id").is_in(withheld_questions(run.withheld))
            )
            for run in FIFTHS
        ]
        pooled, *fifths = (
            measure(part["score"].to_numpy(), part["probability"].to_numpy())
            for part in (pl.concat(parts), *parts)
        )
        figures = [common.short(pooled[name]) for name in ("auc", "log_loss", "ece")]
        rows.append([label, *figures, " ".join(common.short(one["auc"]) for one in fifths)])
    header = ["withheld questions", "AUC", "log loss", "calibration error", "AUC of each fifth"]
    common.print_table(header, rows)


if __name__ == "__main__":
    main()
