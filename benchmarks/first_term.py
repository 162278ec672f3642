"""What an install learns by itself, beside online Elo.

python -m benchmarks.first_term untrained [SET...]       each answer predicted, then recorded
python -m benchmarks.first_term new-questions [SET...]   under a model that has not seen them
python -m benchmarks.first_term small-class [SET...]     `train` on 30 students
"""

import zlib
from collections import defaultdict
from math import exp

import numpy as np
import polars as pl
import torch
import typer

import learntrace.testing
from benchmarks.papers.common import history, print_table
from learntrace.engine.model_cache import starter
from learntrace.model.runtime import Model
from learntrace_training.data.history import catalog_of
from learntrace_training.evaluation.metrics import measure
from learntrace_training.evaluation.predictions import predict_history
from learntrace_training.evaluation.served import predict_as_served
from learntrace_training.training import train

DATA_SETS = ["dbe_kt22", "assist2009", "statics2011", "ednet"]
SETTLED_AFTER, KNOWN_AFTER, CLASSES = 5000, 30, 5

app = typer.Typer()
Sets = typer.Argument(None)


def interleaved(rows, seed=0):
    """In time order or, without times, merged at random. Each student's order stays."""
    if rows["occurred_at"].is_not_null().all():
        return rows.sort("occurred_at", maintain_order=True)
    lots = pl.Series(np.random.default_rng(seed).random(len(rows)))
    return rows.with_columns(lot=lots).sort(pl.col("lot").sort().over("student_id")).drop("lot")


def elo(rows):
    """Student, question and overall terms. A term's gain falls with its answers."""
    terms, overall, predicted = defaultdict(lambda: [0.0, 0]), 0.0, []
    for student, question, score in rows.select("student_id", "question_id", "score").rows():
        both = terms["student", student], terms["question", question]
        predicted.append(chance := 1 / (1 + exp(-overall - both[0][0] - both[1][0])))
        overall += 0.01 * (score - chance)
        for term in both:
            term[0] += (score - chance) / (1 + 0.05 * term[1])
            term[1] += 1
    return np.array(predicted)


def replays(whole):
    if whole["occurred_at"].is_not_null().all():
        return [interleaved(whole).head(34_428)]
    return [interleaved(whole.head(size)) for size in (3000, 30_000)]


def as_installed(sdk, rows):
    predicted = []
    sdk.register_questions(learntrace.Question(*item) for item in catalog_of(rows).items())
    for row in rows.select("student_id", "question_id", "score", "occurred_at").to_dicts():
        student, question = row["student_id"], row["question_id"]
        forecast = sdk.predict(student, [question], at=row["occurred_at"])
        predicted.append(forecast[question].probability)
        sdk.record_response(**row)
    return np.array(predicted)


def figures(rows, predicted, names=("auc", "log_loss")):
    measured = measure(rows["score"].to_numpy(), predicted)
    return [f"{measured[name]:.3f}" for name in names]


@app.command()
def untrained(data_sets: list[str] = Sets):
    table = []
    for name in data_sets or DATA_SETS:
        for rows in replays(history(name, "train")):
            with learntrace.testing.connect() as sdk:
                ours, theirs = as_installed(sdk, rows), elo(rows)
            errors = [
                figures(rows[SETTLED_AFTER:], one[SETTLED_AFTER:], ["ece"])[0]
                if len(rows) > SETTLED_AFTER
                else ""
                for one in (ours, theirs)
            ]
            alone = figures(rows, predict_history(starter(), rows))
            table.append(
                [
                    name,
                    len(rows),
                    *figures(rows, ours),
                    errors[0],
                    *figures(rows, theirs),
                    errors[1],
                    *alone,
                ]
            )
    both = ["AUC", "log loss", "ECE"]
    peers = [f"Elo {one}" for one in both] + [f"starter alone {one}" for one in both[:2]]
    print_table(["set", "answers", *both, *peers], table)


@app.command()
def new_questions(data_sets: list[str] = Sets):
    """A fifth of the questions are kept out of one training. The test students then answer all."""
    table = []
    for name in data_sets or ["dbe_kt22", "statics2011"]:
        earlier, rows = history(name, "train"), interleaved(history(name, "test"))
        hidden = [
            one for one in earlier["question_id"].unique() if zlib.crc32(one.encode()) % 5 == 0
        ]
        is_hidden, nth = (
            pl.col("question_id").is_in(hidden),
            pl.int_range(pl.len()).over("question_id"),
        )
        seeing, blind = (
            Model(train(one).bundle.to_bytes()) for one in (earlier, earlier.filter(~is_hidden))
        )
        predictions = (
            predict_as_served(seeing, rows),
            predict_as_served(blind, rows),
            predict_history(blind, rows),
            predict_as_served(blind, pl.concat([earlier, rows]))[len(earlier) :],
        )
        for label, part in {
            f"{KNOWN_AFTER + 1}st to {2 * KNOWN_AFTER}th": nth // KNOWN_AFTER == 1,
            f"all after the {KNOWN_AFTER}th": nth >= KNOWN_AFTER,
        }.items():
            scored = rows.select(is_hidden & part).to_series()
            aucs = (figures(rows.filter(scored), one[scored])[0] for one in predictions)
            table.append([name, label, scored.sum(), *aucs])
    unseen = ["unseen", "without learning", "having learnt from the training students too"]
    print_table(["set", "answers", "count", "seen", *unseen], table)


@app.command()
def small_class(data_sets: list[str] = Sets):
    """Classes of 30 training students each. The same 60 test students follow every one."""
    table = []
    for name in data_sets or DATA_SETS:
        earlier, later = (history(name, part) for part in ("train", "test"))
        later = _students(later, 0, 60)
        found = defaultdict(list)
        for number in range(CLASSES):
            rows = _students(earlier, 30 * number, 30)
            for label, model in (
                ("trained", Model(train(rows).bundle.to_bytes())),
                ("not", starter()),
            ):
                predicted = predict_as_served(model, pl.concat([rows, later]))[len(rows) :]
                measured = measure(later["score"].to_numpy(), predicted)
                found[label].append([measured[one] for one in ("auc", "log_loss", "ece")])
        table.append([name, *(f"{x:.3f}" for own in found.values() for x in np.mean(own, 0))])
    names = "AUC", "log loss", "ECE"
    print_table(["set", *names, *(f"untrained {one}" for one in names)], table)


def _students(rows, first, count):
    chosen = rows["student_id"].unique().sort().shuffle(0)[first : first + count]
    return rows.filter(pl.col("student_id").is_in(chosen.implode()))


if __name__ == "__main__":
    torch.set_num_threads(1)
    app()
