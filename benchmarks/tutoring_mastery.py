"""Are answers given after `mastered` right more often than those after three in a row?

python -m benchmarks.tutoring_mastery           the chosen rules, on the test files
python -m benchmarks.tutoring_mastery --tune    other rules, on validation students
"""

import sys
import zlib
from itertools import product

import polars as pl

from benchmarks.papers.common import history, print_table
from learntrace import MasteryRule
from learntrace.model.bundle import starter_bytes
from learntrace.model.runtime import Model
from learntrace.model.state import SkillState, State
from learntrace_training.evaluation.predictions import answers_of, catalog_of
from learntrace_training.training import train

DATA_SETS = ["assist2009", "dbe_kt22", "statics2011", "ednet"]
THREE_IN_A_ROW = pl.col("streak") >= 3


def split(data_set: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The training file's students: four fifths to train on, and a fifth to choose the rule."""
    rows = history(data_set, "train")
    held_out = [one for one in rows["student_id"].unique() if zlib.crc32(one.encode()) % 5 == 0]
    is_held_out = pl.col("student_id").is_in(held_out)
    return rows.filter(~is_held_out), rows.filter(is_held_out)


def trained(data_set: str) -> bytes:
    """Every model gets its mastery from the same tracker, and `elo` is that tracker alone."""
    return train(split(data_set)[0], "elo").bundle.to_bytes()


def before_each_answer(model: Model, rows: pl.DataFrame) -> pl.DataFrame:
    """What `mastery` would have read just before each answer, one row for each of its skills."""
    catalog = catalog_of(rows)
    runs = [answers_of(part, catalog) for part in rows.partition_by("student_id")]
    states = [State() for _ in runs]
    found = []
    for student, (state, run) in enumerate(zip(states, runs, strict=True)):
        for step, answer in enumerate(run):
            skills = model.vocabulary.look_up(answer.question_id, answer.skills).skills
            read = (part[0].tolist() for part in model.mastery([state], [skills], answer.time))
            for skill, probability, evidence in zip(skills, *read, strict=True):
                known = state.skills.get(skill, SkillState(b""))
                facts = probability, evidence, known.probability, known.streak
                found.append((student, step, skill, answer.score, *facts))
            model.update([state], [[answer]])
    names = ["student", "step", "skill", "score", "probability", "evidence", "last", "streak"]
    return pl.DataFrame(found, names, orient="row")


def mastered(reads: pl.DataFrame, rule: MasteryRule) -> pl.Series:
    facts = reads.select("probability", "evidence", "last").iter_rows()
    return pl.Series([rule.holds(*row) for row in facts])


def covered(reads: pl.DataFrame, holds: pl.Series | pl.Expr) -> list[tuple[float, float]]:
    """Right answers and coverage, where the rule has ever held, then where it holds now.

    An answer is covered if that is true of all its skills.
    """
    answers = (
        reads.with_columns(now=holds)
        .with_columns(ever=pl.col("now").cum_max().over("student", "skill"))
        .group_by("student", "step")
        .agg(pl.col("score").first(), pl.col("ever", "now").all())
    )
    scores = [answers.filter(column)["score"] for column in ("ever", "now")]
    return [(some.mean() or 0, len(some) / len(answers)) for some in scores]


def outcomes(reads: pl.DataFrame, holds: pl.Series | pl.Expr) -> list[str]:
    return [f"{right:.1%} of {coverage:.1%}" for right, coverage in covered(reads, holds)]


def matching_rule(validation: pl.DataFrame) -> MasteryRule:
    """The strictest rule that comes to cover a twentieth more answers than three in a row does."""
    wanted = 1.05 * covered(validation, THREE_IN_A_ROW)[0][1]
    for percent in range(78, 0, -1):
        rule = MasteryRule(percent / 100)
        if covered(validation, mastered(validation, rule))[0][1] >= wanted:
            break
    return rule


def main(tune: bool) -> None:
    grid = [MasteryRule(*values) for values in product((0.7, 0.75, 0.78, 0.8, 0.85), (2, 3))]
    table = []
    for data_set in DATA_SETS:
        validation = split(data_set)[1]
        rows = validation if tune else history(data_set, "test")
        models = {"trained": Model(trained(data_set)), "starter": Model(starter_bytes())}
        reads = {name: before_each_answer(model, rows) for name, model in models.items()}
        rules = list(product(models, grid if tune else [MasteryRule()]))
        if not tune:
            matching = matching_rule(before_each_answer(models["trained"], validation))
            rules.insert(0, ("trained", matching))
        table.append([data_set, "three in a row", *outcomes(reads["starter"], THREE_IN_A_ROW)])
        for name, rule in rules:
            label = f"{name}, threshold {rule.threshold}, evidence {rule.min_evidence:g}"
            table.append([data_set, label, *outcomes(reads[name], mastered(reads[name], rule))])
    print("Each cell: the share right, of the share of all answers that the rule covers.\n")
    print_table(["data", "rule", "after it first held", "while it holds"], table)


if __name__ == "__main__":
    main("--tune" in sys.argv)
