"""Are answers given after `mastered` right more often than those after three in a row?

python -m benchmarks.tutoring_mastery           the default rule, on the test files
python -m benchmarks.tutoring_mastery --tune    other rules, on validation students
"""

import sys
from collections.abc import Callable, Iterator
from copy import copy
from itertools import product
from typing import NamedTuple

import polars as pl

from benchmarks.papers.common import fifths, history, print_table
from learntrace import MasteryRule
from learntrace.model.bundle import starter_bytes
from learntrace.model.runtime import Model
from learntrace.model.state import SkillState, State
from learntrace_training.data.history import answers_of, catalog_of
from learntrace_training.training import train

DATA_SETS = ["assist2009", "dbe_kt22", "statics2011", "ednet"]
# The threshold, and the probability that needs no streak. Where they are equal, no streak counts.
GRID = [(0.55, 0.78), (0.6, 0.76), (0.6, 0.78), (0.6, 0.8), (0.65, 0.78), (0.7, 0.7), (0.78, 0.78)]


class Read(NamedTuple):
    """What `mastery` would have found of one skill, just before an answer on it."""

    student: str
    step: int
    skill: str
    score: float
    facts: tuple[SkillState, float, float, float | None]  # the arguments of `MasteryRule.holds`


def before_each_answer(model: Model, rows: pl.DataFrame) -> Iterator[Read]:
    catalog = catalog_of(rows)
    for own in rows.partition_by("student_id"):
        student, state = own["student_id"][0], State()
        for step, answer in enumerate(answers_of(own, catalog)):
            skills = model.vocabulary.look_up(answer.question_id, answer.skills).skills
            read = (part[0].tolist() for part in model.mastery([state], [skills], answer.time))
            for skill, probability, evidence in zip(skills, *read, strict=True):
                known = copy(state.skills.get(skill, SkillState(b"")))
                facts = known, probability, evidence, answer.time
                yield Read(student, step, skill, answer.score, facts)
            model.update([state], [[answer]])


def three_in_a_row(known: SkillState, *_: object) -> bool:
    return known.streak >= 3


def outcomes(reads: list[Read], holds: Callable[..., bool]) -> list[str]:
    """Right answers and coverage, where the rule has ever held, then where it holds now.

    An answer is covered if that is true of all its skills.
    """
    rows = [(*read[:4], holds(*read.facts)) for read in reads]
    answers = (
        pl.DataFrame(rows, ["student", "step", "skill", "score", "now"], orient="row")
        .with_columns(ever=pl.col("now").cum_max().over("student", "skill"))
        .group_by("student", "step")
        .agg(pl.col("score").first(), pl.col("ever", "now").all())
    )
    scores = [answers.filter(column)["score"] for column in ("ever", "now")]
    return [f"{some.mean():.1%} of {len(some) / len(answers):.1%}" for some in scores]


def main(tune: bool) -> None:
    rules = {"": MasteryRule()}
    if tune:
        rules = {f", {low} and {sure}": MasteryRule(low, sure_from=sure) for low, sure in GRID}
    table = []
    for data_set in DATA_SETS:
        reads: dict[str, list[Read]] = {"trained": [], "starter": []}
        rows = history(data_set, "train")
        for learners, judged in fifths(rows) if tune else [(rows, history(data_set, "test"))]:
            # Mastery comes from the tracker, so tuning can use `elo`, which is the tracker alone.
            trained = Model(train(learners, "elo" if tune else "default").bundle.to_bytes())
            reads["trained"] += before_each_answer(trained, judged)
            reads["starter"] += before_each_answer(Model(starter_bytes()), judged)
        table.append([data_set, "three in a row", *outcomes(reads["starter"], three_in_a_row)])
        for name, (label, rule) in product(reads, rules.items()):
            table.append([data_set, name + label, *outcomes(reads[name], rule.holds)])
    print("Each cell: the share right, of the share of all answers that the rule covers.\n")
    print_table(["data", "rule", "after it first held", "while it holds"], table)


if __name__ == "__main__":
    main("--tune" in sys.argv)
