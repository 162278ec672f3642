"""The second paper's unit of work: 40 predictions for one student, after 10 answers of context."""

import numpy as np
import torch

from benchmarks.speed import loads
from benchmarks.speed.bench import timed
from learntrace.model.runtime import Model
from learntrace.model.state import Answer, State
from learntrace_training.features.text import FIELDS, QuestionTexts
from learntrace_training.network import Asked
from learntrace_training.training import train
from scripts.simulated import simulated_history

CONTEXT, PREDICTIONS, TEXT_WIDTH, STUDENTS = 10, 40, 384, 20


def semkt():
    """Its speed does not depend on its weights, so random vectors stand in for the texts."""
    history, random = simulated_history(30, 50), np.random.default_rng(0)
    embedded = {
        question: {field: random.standard_normal(TEXT_WIDTH, np.float32) for field in FIELDS}
        for question in history["question_id"].unique(maintain_order=True)
    }
    return train(history, "semkt", {"epochs": 1}, texts=QuestionTexts("", TEXT_WIDTH, embedded))


def run(bench):
    torch.set_num_threads(1)
    network = semkt().network.eval()
    ids = torch.arange(1, CONTEXT + PREDICTIONS + 1)[None]
    outcome = torch.rand(1, CONTEXT + PREDICTIONS, 3).round()
    state = torch.zeros(1, network.state_width)

    @torch.inference_mode()
    def eager():
        for length in range(CONTEXT + 1, CONTEXT + PREDICTIONS + 1):
            seen = ids[:, :length]
            asked = Asked(network.question_rows(seen), network.skill_table()[seen % 10], None)
            network(state, asked, outcome[:, :length])[0][0, -1].sigmoid().item()

    model = Model(loads.bundle())
    answers = [
        Answer(event.question_id, event.skills, event.score, event.occurred_at.timestamp())
        for event in loads.simulated(1, CONTEXT + PREDICTIONS)
    ]

    def stepped():
        student = State()
        model.update([student], [answers[:CONTEXT]])
        # A step gives the prediction that was made before its answer.
        return sum(timed(model.update, [student], [[answer]]) for answer in answers[CONTEXT:])

    ours, theirs = bench.medians(
        lambda: STUDENTS / sum(stepped() for _ in range(STUDENTS)),
        lambda: STUDENTS / sum(timed(eager) for _ in range(STUDENTS)),
    )
    bench.compare("40 predictions", ours, "SemKT in eager PyTorch", theirs, "students/s", ">= 10")
