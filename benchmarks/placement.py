"""Placement on two real exams, beside catsim's adaptive test and random questions.

python -m benchmarks.placement [medical] [ecpe]

400 students are kept out. Each is asked from 72% of the questions, and predicted on the rest.
"""

from collections import Counter
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import torch
import typer
from catsim.estimation import NumericalSearchEstimator
from catsim.item_bank import ItemBank
from catsim.selection import MaxInfoSelector
from scipy.special import expit, softmax

import learntrace
import learntrace.testing
from benchmarks.papers.common import DATA, print_table
from learntrace.formats import read_history
from learntrace_training.data.history import catalog_of
from learntrace_training.evaluation.metrics import measure
from learntrace_training.training import train

NEWCOMERS, HELD_OUT_SHARE, STOPS = 400, 0.28, (5, 10, 20)
# So small a margin never ends a placement, which lets every length be scored.
ENDLESS = learntrace.QuestionRule(goal="assess", margin=0.02)


def two_parameter_fit(scores):
    """Marginal maximum likelihood, by EM over a grid of abilities. Gives slopes and heights."""
    grid = np.linspace(-4, 4, 41)
    slope, height = np.ones(scores.shape[1]), np.zeros(scores.shape[1])
    for _ in range(100):
        chance = expit(slope * grid[:, None] + height)
        fit = scores @ np.log(chance).T + (1 - scores) @ np.log1p(-chance).T
        belief = softmax(fit - grid**2 / 2, 1)
        students = belief.sum(0)[:, None]
        error, weight = belief.T @ scores - students * chance, students * chance * (1 - chance)
        height += 0.8 * error.sum(0) / weight.sum(0)
        slope += 0.8 * (grid @ error) / (grid**2 @ weight)
    return slope, height


def by_catsim(slope, height, scores, pool):
    """Yields the predictions for all questions after each answer."""
    parameters = np.column_stack([slope, -height / slope, 0 * slope, 0 * slope + 1])
    bank, asked, ability = ItemBank(parameters[pool]), [], 0.0
    selector, estimator = MaxInfoSelector(), NumericalSearchEstimator()
    while len(asked) < len(pool):
        asked.append(selector.select(item_bank=bank, administered_items=asked, est_theta=ability))
        answers = scores[pool[asked]].astype(bool).tolist()
        ability = estimator.estimate(
            item_bank=bank, administered_items=asked, response_vector=answers, est_theta=ability
        )
        yield expit(slope * ability + height)


def by_learntrace(sdk, student, ids, scores, pool, rule):
    """The same. Without a rule, it asks in the pool's random order."""
    candidates = [ids[one] for one in pool]
    for question in candidates:
        if rule and not (question := sdk.next_question(student, candidates, rule=rule).question_id):
            return
        sdk.record_response(student, question, score=scores[ids.index(question)])
        yield [one.probability for one in sdk.predict(student, ids).values()]


def install(rows, bundle=None):
    sdk = learntrace.testing.connect(bundle=bundle)
    tags = catalog_of(rows)
    sdk.register_questions(
        learntrace.Question(id_, tags.get(id_)) for id_ in rows["question_id"].unique()
    )
    if bundle is None:
        sdk.record_responses(rows.select("student_id", "question_id", "score").to_dicts())
    return sdk


def run(name, bundle):
    exam = read_history(DATA / f"{name}.csv.gz")
    ids = exam["question_id"].unique(maintain_order=True).to_list()
    newcomers = exam["student_id"].unique().sort().shuffle(0)[:NEWCOMERS]
    is_new = pl.col("student_id").is_in(newcomers.implode())
    earlier = exam.filter(~is_new)
    known, new = (
        rows.pivot("question_id", index="student_id", values="score")
        .select(ids)
        .fill_null(0)
        .to_numpy()
        for rows in (earlier, exam.filter(is_new))
    )
    orders = np.random.default_rng(0).random(new.shape).argsort(1)
    held_out, pools = np.split(orders, [round(HELD_OUT_SHARE * len(ids))], 1)
    bundle.write_bytes(train(earlier).bundle.to_bytes())
    trained, untrained, fit = install(earlier, bundle), install(earlier), two_parameter_fit(known)

    def ours(sdk, label, rule):
        return lambda at: by_learntrace(sdk, f"{label}-{at}", ids, new[at], pools[at], rule)

    ways = {
        "trained": ours(trained, "endless", ENDLESS),
        "catsim": lambda at: by_catsim(*fit, new[at], pools[at]),
        "trained, random questions": ours(trained, "random", None),
        "untrained": ours(untrained, "endless", ENDLESS),
        "untrained, random questions": ours(untrained, "random", None),
    }
    table = []
    for way, ask in ways.items():
        most = 2 * STOPS[1 + ("random" in way)]
        predicted = np.array([list(islice(ask(at), most)) for at in range(len(new))])
        truth, cells = np.take_along_axis(new, held_out, 1).ravel(), []
        for count in (*STOPS, 2 * STOPS[-1]):
            if count <= predicted.shape[1]:
                found = measure(
                    truth, np.take_along_axis(predicted[:, count - 1], held_out, 1).ravel()
                )
                cells.append(f"{found['auc']:.3f}, {found['log_loss']:.3f}")
        table.append([way, *cells, ""][:5])
    print_table([f"{name}: AUC, log loss after", *map(str, STOPS), str(2 * STOPS[-1])], table)

    firsts = [
        list(dict.fromkeys(one.question_id for one in trained.history(f"endless-{at}")))[: STOPS[1]]
        for at in range(len(new))
    ]
    asked = Counter(question for own in firsts for question in own)
    usual = ours(trained, "usual", learntrace.QuestionRule(goal="assess"))
    lengths = [len(list(usual(at))) for at in range(100)]
    print(
        f"Among the first {STOPS[1]}: {len(asked)} of {len(ids)} questions, the commonest for "
        f"{max(asked.values()) / len(new):.0%} of students. By default it asks "
        f"{np.percentile(lengths, [10, 50, 90])} (10th, 50th and 90th percentile)."
    )


def main(exams: list[str] = typer.Argument(None)):  # noqa: B008
    torch.set_num_threads(1)
    with TemporaryDirectory() as folder:
        for name in exams or ["medical", "ecpe"]:
            run(name, Path(folder, "model.bundle"))


if __name__ == "__main__":
    typer.run(main)
