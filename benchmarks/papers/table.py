"""Every model under both protocols on the four data sets, beside the DynEmb paper's figures."""

import numpy as np
import polars as pl
import torch

from benchmarks.papers import common
from benchmarks.papers.runs import Run, finish, split
from learntrace_training.data.dataset import Catalog, Dataset
from learntrace_training.evaluation.metrics import measure
from learntrace_training.evaluation.protocol_names import Protocol
from learntrace_training.evaluation.summary import Figures
from learntrace_training.features.factorisation import choose_penalty, factorise, random_start
from learntrace_training.models.mf import FactorisationSettings

DATA_SETS = ("assist2009", "dbe_kt22", "statics2011", "ednet")
PROTOCOLS = (Protocol.NEW_USER, Protocol.MOST_RECENT)
# Each row's model, its settings, whether it reads text, and the paper's AUC on ASSISTments 2009.
ROWS = {
    "bias": ("bias", {}, False, ("", "")),
    "mf": ("mf", {}, False, (".670", ".706")),
    "mf-online": ("mf-online", {}, False, (".686", ".727")),
    "dkt, skills": ("dkt", {}, False, (".727", ".661")),
    "dkt, question ids": ("dkt", {"ids": "questions"}, False, ("", "")),
    "sakt": ("sakt", {}, False, ("", "")),
    "sakt, question ids": ("sakt", {"ids": "questions"}, False, ("", "")),
    "dynemb, Question": ("dynemb", {"form": "question"}, False, (".725", ".738")),
    "dynemb, Concat": ("dynemb", {}, False, (".739", ".727")),
    "dynemb, Concat, attention": ("dynemb", {"cell": "attention"}, False, ("", "")),
    "dynemb, Concat, text": ("dynemb", {}, True, ("", "")),
    "semkt": ("semkt", {}, True, ("", "")),
}
CELLS = {
    (row, data_set, protocol): Run(data_set, model, settings, protocol, with_text)
    for row, (model, settings, with_text, _) in reversed(ROWS.items())
    for protocol in PROTOCOLS
    for data_set in DATA_SETS
    if data_set == "dbe_kt22" or not with_text
    if protocol is Protocol.NEW_USER or row not in ("mf", "dynemb, Concat, attention")
}
RUNS = list(CELLS.values())


def offline_factorisation(data_set: str) -> dict:
    """Under Most Recent the paper's baseline keeps its trained students, which no bundle does."""
    training, test = split(data_set, Protocol.MOST_RECENT)
    scored = test.filter("scored").drop("scored")
    both = pl.concat([training, scored])
    data = Dataset.encode(both, Catalog.of(training))
    earlier = data.source_row < len(training)
    torch.manual_seed(0)
    start = random_start(data, FactorisationSettings().width)
    factors = factorise(
        data, earlier, start, choose_penalty(data, earlier, start, 0, lambda _: None)
    )
    logits = factors.logits(torch.tensor(data.student), torch.tensor(data.steps.question))
    probability = logits.sigmoid().numpy()[np.argsort(data.source_row)][len(training) :]
    return Figures.of(scored.with_columns(probability=probability)).as_json()


def majority(data_set: str) -> dict:
    training, test = split(data_set, Protocol.NEW_USER)
    return measure(test["score"].to_numpy(), np.full(len(test), training["score"].mean()))


def main() -> None:
    finish(RUNS)
    results = {cell: run.result() for cell, run in CELLS.items()}
    for data_set in DATA_SETS:
        name = Run(data_set, "mf", protocol=Protocol.MOST_RECENT).name
        if not common.saved(name):
            common.save(name, offline_factorisation(data_set))
        results["mf", data_set, Protocol.MOST_RECENT] = common.saved(name)
        results["majority", data_set, Protocol.NEW_USER] = majority(data_set)

    def cells(row: str, protocol: Protocol, *metrics: str) -> list[str]:
        found = (results.get((row, data_set, protocol)) for data_set in DATA_SETS)
        return [" / ".join(common.short(one[m]) for m in metrics) if one else "" for one in found]

    for column, protocol in enumerate(PROTOCOLS):
        rows = [[row, *cells(row, protocol, "auc"), ROWS[row][3][column]] for row in ROWS]
        rows = [row for row in rows if any(row[1:])]
        concat = [results["dynemb, Concat", data_set, protocol] for data_set in DATA_SETS]
        reaches = [f"±{common.short(np.ptp(one['intervals']['auc']) / 2)}" for one in concat]
        rows.append(["95% interval, for Concat", *reaches, ""])
        rows.append(["responses scored", *(f"{one['responses']:,}" for one in concat), ""])
        common.print_table([f"AUC, {protocol}", *DATA_SETS, "paper, ASSISTments 2009"], rows)
    common.print_table(
        ["accuracy / log loss / calibration error", *DATA_SETS],
        [
            [row, *cells(row, Protocol.NEW_USER, "accuracy", "log_loss", "ece")]
            for row in ("majority", *ROWS)
        ],
    )


if __name__ == "__main__":
    main()
