"""Small histories, and every model trained on one."""

from functools import cache

import numpy as np
import polars as pl

from learntrace.model.runtime import Model
from learntrace_training.export.bundle import export
from learntrace_training.features.text import QuestionTexts
from learntrace_training.features.tracker import Tracker
from learntrace_training.models import find_model, model_names
from learntrace_training.training import train
from scripts.simulated import simulated_history

VARIANTS = {name: (name, {}) for name in model_names()} | {
    "dynemb-question": ("dynemb", {"form": "question"}),
    "dynemb-gru": ("dynemb", {"cell": "gru"}),
    "dynemb-rnn-end-to-end": ("dynemb", {"cell": "rnn", "vectors": "pretrained"}),
    "dynemb-attention": ("dynemb", {"cell": "attention"}),
}


@cache
def history():
    return simulated_history(50, 14, questions=14, skills=4)


@cache
def strangers():
    """Long histories with unseen and untagged ids, repeats, partial credit and missing times."""
    row = pl.int_range(pl.len()).over("student_id")
    untimed = (pl.col("student_id") == "student-1") & (row < 30)
    return (
        simulated_history(3, 140, questions=24, skills=6, seed=1)
        .with_columns(
            score=pl.when(row % 7 == 3).then(0.4).otherwise("score"),
            skills=pl.when(pl.col("question_id").is_in(["question-2", "question-20"]))
            .then(pl.lit([], pl.List(pl.String)))
            .otherwise("skills"),
            occurred_at=pl.when(~untimed).then("occurred_at"),
            duration_s=pl.when(row % 5 > 0).then("duration_s"),
            hints=pl.when(row % 3 > 0).then(row % 4),
        )
        .filter((pl.col("student_id") != "student-2") | (row < 9))
        .sort(row, maintain_order=True)
    )


def fake_texts(questions):
    random = np.random.default_rng(0)
    embedded = {name: {"text": random.normal(0, 0.3, 8).astype(np.float32)} for name in questions}
    return QuestionTexts("fake", 8, embedded)


@cache
def trained(variant):
    name, settings = VARIANTS[variant]
    with_texts = find_model(name).reads_texts and not settings
    texts = fake_texts(sorted(set(history()["question_id"]))[1:]) if with_texts else None
    return train(history(), name, {"epochs": 2, "device": "cpu", **settings}, texts=texts)


@cache
def served(variant):
    return Model(trained(variant).bundle.to_bytes())


class Remembering(Tracker):
    """Wrongly gains with time."""

    def recall(self, student, memory, skill_ease, gap, skill_gaps):
        recall = super().recall(student, memory, skill_ease, gap, skill_gaps)
        return recall._replace(level=recall.level + skill_gaps / 1e7)


def with_tracker(tracker, variant="starter"):
    plain = trained(variant)
    described = plain.bundle.manifest.model_dump()
    return export(tracker, plain.network, plain.facts, history(), {}, **described)
