"""How often the question report is right, and how often it cries wolf.

python -m benchmarks.question_health keys     wrong keys put into the medical exam
python -m benchmarks.question_health flags    every flag, on simulated exams whose truth is known
python -m benchmarks.question_health real     flags, and hidden or changed tags, on real courses

`--seed` picks other students and faults.
"""

from collections import Counter, defaultdict

import numpy as np
import polars as pl
import typer

from benchmarks.papers.common import DATA, history, print_table, questions
from learntrace import Question, QuestionFlag
from learntrace.formats import read_history
from learntrace.tutoring.health.report import question_report
from learntrace.tutoring.health.tries import Try
from learntrace_training.data.history import catalog_of

app = typer.Typer()


def report_on(rows, catalog=None):
    time = pl.col("occurred_at").dt.epoch("us") / 1e6
    tries = rows.select("student_id", "question_id", "score", time, "choice")
    students = tries.partition_by("student_id", include_key=False)
    return question_report((map(Try._make, own.rows()) for own in students), catalog or {}, {})


def miskeyed(rows, some, random, how):
    """The exam with these questions' keys changed, and the right key of each."""
    keys = dict(rows.filter(score=1).select("question_id", "choice").unique().sort(pl.all()).rows())
    changed = {}
    for question in some:
        wrong = rows.filter(question_id=question, score=0)["choice"].drop_nulls().sort()
        options = {
            "as students err": wrong,
            "any letter": [x for x in "ABCD" if x != keys[question]],
        }
        changed[str(question)] = random.choice(list(options[how]))
    key = pl.col("question_id").replace_strict(changed, default=None, return_dtype=pl.String)
    marked = pl.when(key.is_null()).then("score").otherwise(key.eq_missing(pl.col("choice")))
    return rows.with_columns(score=marked), {question: keys[question] for question in changed}


def ten_lines(rows):
    """The peer: a wrong option whose choosers did better on the exam than the key's."""
    rest = pl.col("score").sum().over("student_id") - pl.col("score")
    options = rows.with_columns(rest=rest).drop_nulls("choice").group_by("question_id", "choice")
    options = options.agg(pl.mean("score", "rest"), pl.len()).filter(
        (pl.col("len") >= 0.05 * rows["student_id"].n_unique()) | (pl.col("score") == 1)
    )
    best = options.sort("rest", "choice").unique("question_id", keep="last").filter(score=0)
    return dict(best.select("question_id", "choice").rows())


@app.command()
def keys(rounds: int = 40, seed: int = 0):
    exam, table = read_history(DATA / "medical.csv.gz"), []
    students, ids = (exam[name].unique().sort() for name in ("student_id", "question_id"))
    for how in ("as students err", "any letter"):
        for size in (len(students), 200, 30):
            random, counts = np.random.default_rng(seed), Counter()
            # Each question takes its turn equally often.
            for five in np.resize(random.permutation(ids.to_list()), (rounds, 5)):
                wrong, truth = miskeyed(exam, five, random, how)
                some = students.sample(size, seed=int(random.integers(1 << 30)))
                rows = wrong.filter(pl.col("student_id").is_in(some.implode()))
                reports = report_on(rows).items()
                ours = {
                    q: one.likely_key for q, one in reports if QuestionFlag.MISKEYED in one.flags
                }
                for name, found in ("ours", ours), ("peer", ten_lines(rows)):
                    counts[name, "found"] += len(found.items() & truth.items()) / 5
                    counts[name, "false"] += len(found.keys() - truth.keys()) / 95
            table.append([how, size, *(f"{count / rounds:.1%}" for count in counts.values())])
    header = ["named rightly", "false alarms"]
    print_table(["wrong key", "students", *header, *(f"peer: {one}" for one in header)], table)


def simulated_exam(random, size):
    """60 questions on 4 skills, with guessing. One has each fault, and the rest are sound."""
    count, flags = 60, list(QuestionFlag)
    faults = dict(zip(flags, random.permutation(count), strict=False))
    skill, height = np.arange(count) % 4, random.normal(0.3, 1, count).clip(-2, 2)
    slope, guess = random.lognormal(0, 0.3, count).clip(0.6), np.full(count, 0.15)
    slope[faults[QuestionFlag.TELLS_NOTHING]] = 0
    height[faults[QuestionFlag.TOO_EASY]] = 4.2
    height[faults[QuestionFlag.TOO_HARD]], guess[faults[QuestionFlag.TOO_HARD]] = -2.5, 0
    # Later students are stronger, which must not pass for a change in a question.
    level = random.normal(np.linspace(-0.4, 0.4, size))[:, None] + random.normal(0, 0.8, (size, 4))
    logit = height + slope * level[:, skill]
    logit[size // 2 :, faults[QuestionFlag.CHANGED]] += 2
    right = random.random(logit.shape) < guess + (1 - guess) / (1 + np.exp(-logit))
    choice = np.where(right, 0, random.choice([1, 2, 3], logit.shape, p=[0.5, 0.3, 0.2]))
    key = np.arange(count) == faults[QuestionFlag.MISKEYED]
    skill[faults[QuestionFlag.MISTAGGED]] += 1
    students = (
        [
            Try(str(q), float(chosen == key[q]), 60.0 * s, "ABCD"[chosen])
            for q, chosen in enumerate(own)
        ]
        for s, own in enumerate(choice.tolist())
    )
    catalog = {str(q): Question(str(q), [int(one % 4)]) for q, one in enumerate(skill)}
    return question_report(students, catalog, {}), {flag: str(q) for flag, q in faults.items()}


@app.command()
def flags(rounds: int = 100, seed: int = 0):
    cells = defaultdict(list)
    sizes = 30, 200, 1000
    for size in sizes:
        random, found, false = np.random.default_rng(seed), Counter(), Counter()
        for _ in range(rounds):
            reports, faults = simulated_exam(random, size)
            found.update(flag for flag, id_ in faults.items() if flag in reports[id_].flags)
            sound = [one for id_, one in reports.items() if id_ not in faults.values()]
            false.update(flag for one in sound for flag in one.flags)
        for flag in QuestionFlag:
            cells[flag].append(
                f"{found[flag] / rounds:.0%}, {false[flag] / rounds / len(sound):.2%}"
            )
    print_table(
        ["flag", *(f"{size} students: found, false" for size in sizes)],
        [[flag, *own] for flag, own in cells.items()],
    )


@app.command()
def real(seed: int = 0):
    random, flagged, tagged = np.random.default_rng(seed), [], []
    texts = dict(questions().select("question_id", "text").rows())
    sets = {name: history(name, "train") for name in ("dbe_kt22", "statics2011", "assist2009")}
    for name, rows in (sets | {"ecpe": read_history(DATA / "ecpe.csv.gz")}).items():
        tags = catalog_of(rows)
        reports = report_on(rows, {id_: Question(id_, own) for id_, own in tags.items()})
        common = sorted(id_ for id_, one in reports.items() if one.answers >= 50 and id_ in tags)
        shares = (np.mean([flag in reports[id_].flags for id_ in common]) for flag in QuestionFlag)
        flagged.append([name, len(common), *(f"{share:.1%}" for share in shares)])
        for text in [{}, texts] if name == "dbe_kt22" else [{}]:
            suggested = []
            for hidden in np.array_split(random.permutation(common), 5):
                catalog = {
                    id_: Question(id_, () if id_ in hidden else own, text=text.get(id_))
                    for id_, own in tags.items()
                }
                reports = report_on(rows, catalog)
                suggested += [(reports[id_].suggested_skills, tags[id_]) for id_ in hidden]
            right = [skills[0] in own for skills, own in suggested if skills]
            source = "answers and text" if text else "answers"
            tagged.append(
                [
                    name,
                    source,
                    f"{len(right) / len(suggested):.0%}",
                    f"{np.mean(right):.0%}" if right else "",
                ]
            )
    print_table(["set", "questions", *QuestionFlag], flagged)
    print_table(["set", "from", "given a suggestion", "its first is a true tag"], tagged)


if __name__ == "__main__":
    app()
