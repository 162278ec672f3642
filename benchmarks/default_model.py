"""The default model's figures in docs/evidence/default-model.md. Everything runs on one CPU thread.

python -m benchmarks.default_model results [SET...]       on the test files
python -m benchmarks.default_model ingredients [SET...]   on --folds fifths of the training students
python -m benchmarks.default_model future                 on answers given after the training
python -m benchmarks.default_model scale                  3.7 million simulated responses
"""

import resource
import time
from itertools import islice
from statistics import median
from unittest.mock import patch

import polars as pl
import torch
import typer

from benchmarks.papers.common import fifths, history, print_table
from learntrace.model.runtime import Model
from learntrace.model.state import State
from learntrace.store.states import to_bytes
from learntrace_training.data.history import answers_of, catalog_of
from learntrace_training.directions import check_directions, share_moving_right
from learntrace_training.evaluation.metrics import measure
from learntrace_training.evaluation.predictions import predict_history
from learntrace_training.features import drift
from learntrace_training.training import train
from scripts.simulated import simulated_history

DATA_SETS = ["assist2009", "dbe_kt22", "statics2011", "ednet"]
# Each is left out on the data set where it adds most. Drift is no input, and so has no setting.
INGREDIENTS = {
    "assist2009": ["skills", "profile", "cooccurrence"],
    "dbe_kt22": ["drift"],
    "statics2011": ["correlated"],
    "ednet": ["repeats"],
}

app = typer.Typer()
Sets = typer.Argument(None)


def fitted(rows, without=None, **settings):
    if without == "drift":
        with patch.object(drift, "MOST_QUESTIONS", 0):
            return fitted(rows, **settings)
    return train(rows, settings={"device": "cpu", "without": without, **settings})


def timed_training(rows, **settings):
    """The seconds include the export."""
    started = time.process_time()
    trained = fitted(rows, **settings)
    return trained, trained.bundle.to_bytes(), time.process_time() - started


def median_state_bytes(model, rows):
    catalog = catalog_of(rows)
    runs = [answers_of(own, catalog) for own in rows.partition_by("student_id")]
    states = [State() for _ in runs]
    model.update(states, runs)
    return median(len(to_bytes(state)) for state in states)


def predicted(trained, rows):
    return rows.with_columns(predicted=trained.predict(rows))


def auc_and_log_loss(rows):
    metrics = measure(rows["score"].to_numpy(), rows["predicted"].to_numpy())
    return f"{metrics['auc']:.4f}", f"{metrics['log_loss']:.4f}"


@app.command()
def results(data_sets: list[str] = Sets):
    for name in data_sets or DATA_SETS:
        trained, content, seconds = timed_training(history(name, "train"))
        model, test = Model(content), history(name, "test")
        metrics = measure(test["score"].to_numpy(), predict_history(model, test))
        figures = {
            **{metric: f"{value:.4f}" for metric, value in metrics.items()},
            "passes": len(trained.epochs),
            "CPU seconds": round(seconds),
            "median state, bytes": median_state_bytes(model, test),
            "moves the right way": f"{share_moving_right(model, test):.2%}",
            "direction faults": check_directions(model, test),
        }
        print_table(["", name], list(figures.items()))


@app.command()
def ingredients(data_sets: list[str] = Sets, folds: int = 5):
    for name in data_sets or DATA_SETS:
        rows, table = history(name, "train"), []
        for without in (None, *INGREDIENTS[name]):
            judged = [
                predicted(fitted(others, without), fifth)
                for others, fifth in islice(fifths(rows), folds)
            ]
            table.append([without or "nothing", *auc_and_log_loss(pl.concat(judged))])
        print_table([f"{name}, without", "AUC", "log loss"], table)


@app.command()
def future(data_set: str = "dbe_kt22"):
    """Trains up to four points in time, and predicts the next tenth of all responses from each."""
    rows = history(data_set, "train").with_columns(
        elapsed=pl.col("occurred_at").rank("min") / pl.len()
    )
    elapsed, table = pl.col("elapsed"), []
    for without in (None, "drift"):
        judged = [
            predicted(fitted(rows.filter(elapsed < now), without), rows).filter(
                elapsed.is_between(now, now + 0.1)
            )
            for now in (0.4, 0.55, 0.7, 0.85)
        ]
        table.append([without or "nothing", *auc_and_log_loss(pl.concat(judged))])
    print_table([f"{data_set}, without", "AUC", "log loss"], table)


@app.command()
def scale(epochs: int = 1):
    """Memory peaks before the first pass ends, so one is enough to measure it."""
    rows = simulated_history(1200, 3084, questions=581_000, skills=500)
    trained, content, seconds = timed_training(rows, epochs=epochs)
    some = rows.head(3084)
    served = predict_history(Model(content), some)
    figures = {
        "responses": len(rows),
        "questions": len(trained.catalog.questions),
        "CPU seconds": round(seconds),
        "peak memory, GB": f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f}",
        "bundle, MB": round(len(content) / 1e6),
        "validation auc": f"{trained.bundle.manifest.metrics['auc']:.4f}",
        "largest gap from torch": f"{abs(served - trained.predict(some)).max():.1e}",
    }
    print_table(["", "simulated"], list(figures.items()))


if __name__ == "__main__":
    torch.set_num_threads(1)
    app()
