"""Mastery on real students, and forgetting on a real flash-card log.

python -m benchmarks.real_mastery courses [SET...]
python -m benchmarks.real_mastery cards
"""

from collections import defaultdict
from datetime import UTC, timedelta
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import fsrs
import numpy as np
import polars as pl
import torch
import typer

import learntrace
from benchmarks.papers.common import DATA, history, print_table
from learntrace.engine.tracer import Tracer
from learntrace.formats import read_history
from learntrace.model.bundle import starter_bytes
from learntrace.model.runtime import Model
from learntrace_training.data.history import catalog_of
from learntrace_training.evaluation.metrics import measure
from learntrace_training.evaluation.predictions import predict_history
from learntrace_training.evaluation.verdicts import mastery_figures, tries_of
from learntrace_training.training import train

DATA_SETS = ["assist2009", "dbe_kt22", "statics2011", "ednet"]
COMPARED_STUDENTS = 200

app = typer.Typer()
Sets = typer.Argument(None)


def record(sdk, rows):
    sdk.register_questions(learntrace.Question(*item) for item in catalog_of(rows).items())
    sdk.record_responses(
        rows.select("student_id", "question_id", "score", "occurred_at").to_dicts()
    )


def at_their_last_answers(rows):
    """Each student, and that time. It is None for those who were recorded just now."""
    return rows.group_by("student_id", maintain_order=True).agg(pl.max("occurred_at")).rows()


def gaps_from_predict(sdk, students):
    """Each practised skill's probability, less the mean prediction for its questions."""
    questions = defaultdict(list)
    for id_, question in sdk.questions().items():
        for skill in question.skills:
            questions[skill].append(id_)
    for student, at in students:
        mastery = {s: one for s, one in sdk.mastery(student, at=at).items() if s in questions}
        predicted = sdk.predict(student, {id_ for s in mastery for id_ in questions[s]}, at=at)
        for skill, one in mastery.items():
            yield one.probability - np.mean(
                [predicted[id_].probability for id_ in questions[skill]]
            )


def verdicts(sdk, students):
    return np.array(
        [one.mastered for who, at in students for one in sdk.mastery(who, at=at).values()]
    )


@app.command()
def courses(data_sets: list[str] = Sets):
    table = []
    for name in data_sets or DATA_SETS:
        known, test = history(name, "train"), history(name, "test")
        students = at_their_last_answers(test)
        bundles = {"starter": starter_bytes(), "trained": train(known).bundle.to_bytes()}
        with TemporaryDirectory() as folder, learntrace.connect(path := Path(folder, "db")) as sdk:
            sdk.register_questions(learntrace.Question(*one) for one in catalog_of(known).items())
            record(sdk, test)
            before = verdicts(sdk, students)
            for label, bundle in bundles.items():
                with Tracer.open(path) as tracer:
                    tracer.models.activate("default", bundle)
                figures = mastery_figures(tries_of(Model(bundle), test))
                gaps = np.abs([*gaps_from_predict(sdk, islice(students, COMPARED_STUDENTS))])
                shares = [
                    figures.precision,
                    figures.coverage,
                    (gaps <= 0.05).mean(),
                    (gaps <= 0.1).mean(),
                    (verdicts(sdk, students) != before).mean(),
                ]
                table.append([name, label, *(f"{x:.1%}" for x in shares), f"{figures.ece:.3f}"])
    columns = ["right when mastered", "coverage", "within .05", "within .1", "verdicts changed"]
    print_table(["data", "model", *columns, "calibration error"], table)


def fsrs_predictions(log):
    """With its default weights. It is told each rating, from 1 to 4."""
    scheduler, cards = fsrs.Scheduler(), defaultdict(lambda: fsrs.Card(card_id=1))
    for id_, time, rating in log.select("question_id", "timestamp", "rating").iter_rows():
        time = time.astimezone(UTC)
        yield scheduler.get_card_retrievability(cards[id_], time)
        cards[id_], _ = scheduler.review_card(cards[id_], fsrs.Rating(rating), time)


def on_cards(folder=DATA):
    """By part of the log and by model, the figures on reviews after a day or more."""
    path = folder / "anki.csv.gz"
    rows = read_history(path)
    predictions = {
        "starter": predict_history(Model(starter_bytes()), rows),
        "FSRS": np.array([*fsrs_predictions(pl.read_csv(path, try_parse_dates=True))]),
    }
    pause = pl.col("occurred_at").diff().over("question_id")
    spaced = rows.select((pause >= timedelta(days=1)).fill_null(False)).to_series().to_numpy()
    late = np.arange(len(rows)) >= len(rows) // 2
    parts = {"all": spaced, "first half": spaced & ~late, "second half": spaced & late}
    score = rows["score"].to_numpy()
    return {
        part: {name: measure(score[some], own[some]) for name, own in predictions.items()}
        for part, some in parts.items()
    }


@app.command()
def cards():
    table = [
        [part, name, f"{figures['auc']:.3f}", f"{figures['log_loss']:.3f}"]
        for part, by_model in on_cards().items()
        for name, figures in by_model.items()
    ]
    print_table(["reviews", "model", "AUC", "log loss"], table)
    figures = mastery_figures(tries_of(Model(starter_bytes()), read_history(DATA / "anki.csv.gz")))
    print(figures.as_text())


if __name__ == "__main__":
    torch.set_num_threads(1)
    app()
