"""Trains and scores models, a process to a core. A finished run is kept, and not repeated."""

import multiprocessing
import os
import sys
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field

import polars as pl

from benchmarks.papers import common
from learntrace.model.runtime import Model
from learntrace_training.evaluation.predictions import predict_history
from learntrace_training.evaluation.protocol_names import Protocol
from learntrace_training.evaluation.protocols import scored_rows, training_rows
from learntrace_training.evaluation.summary import Figures
from learntrace_training.features.text import QuestionTexts, embed_questions

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Run:
    data_set: str
    model: str
    settings: dict[str, object] = field(default_factory=dict)
    protocol: Protocol = Protocol.NEW_USER
    with_text: bool = False
    # The fifth of the questions, numbered from 0, whose responses are left out of training.
    withheld: int | None = None

    @property
    def name(self) -> str:
        parts = [self.data_set, self.protocol, self.model]
        parts += [f"{name}={value}" for name, value in sorted(self.settings.items())]
        parts += ["text"] * self.with_text
        parts += [f"withheld={self.withheld}"] * (self.withheld is not None)
        return ",".join(parts)

    def bundle(self) -> bytes:
        return (common.RESULTS / f"{self.name}.bundle").read_bytes()

    def result(self) -> dict:
        return common.saved(self.name)


def finish(runs: Iterable[Run]) -> None:
    wanted = {run.name: run for run in runs}
    due = [run for run in wanted.values() if not run.result()]
    print(f"{len(due)} runs to do; {len(wanted) - len(due)} kept from before", file=sys.stderr)
    if any(run.with_text for run in due):
        texts()
    os.environ.update(OMP_NUM_THREADS="1", POLARS_MAX_THREADS="1")
    workers = int(os.environ.get("LEARNTRACE_JOBS") or os.cpu_count())
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(_perform, due))


def texts() -> QuestionTexts:
    return embed_questions(common.questions(), ENCODER)


def split(data_set: str, protocol: Protocol) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The responses to train on, and the test students' responses with those to score marked."""
    training, test = common.history(data_set, "train"), common.history(data_set, "test")
    if protocol is not Protocol.MOST_RECENT:
        return training, test.with_columns(scored=scored_rows(test, protocol))
    everyone = pl.concat([training, test])
    scored = scored_rows(everyone, protocol).tail(len(test))
    return training_rows(everyone, protocol), test.with_columns(scored=scored)


def predictions(bundle: bytes, test: pl.DataFrame) -> pl.DataFrame:
    return test.with_columns(probability=predict_history(Model(bundle), test)).filter("scored")


def withheld_questions(fifth: int) -> list[str]:
    return common.questions()["question_id"].sort().shuffle(0).gather_every(5, fifth).to_list()


def _perform(run: Run) -> None:
    from learntrace_training.training import train

    training, test = split(run.data_set, run.protocol)
    if run.withheld is not None:
        training = training.filter(~pl.col("question_id").is_in(withheld_questions(run.withheld)))
    settings = {"device": "cpu", **run.settings}
    trained = train(training, run.model, settings, texts=texts() if run.with_text else None)
    bundle, network = trained.bundle.to_bytes(), trained.network
    common.RESULTS.mkdir(parents=True, exist_ok=True)
    (common.RESULTS / f"{run.name}.bundle").write_bytes(bundle)
    result = Figures.of(predictions(bundle, test)).as_json()
    result["parameters"] = sum(weights.numel() for weights in network.parameters()) or sum(
        table.numel() for table in network.buffers()
    )
    result["validation"], result["epochs"] = trained.bundle.manifest.metrics, trained.epochs
    common.save(run.name, result)
    print(f"{run.name}: AUC {result['auc']:.4f}", file=sys.stderr, flush=True)
