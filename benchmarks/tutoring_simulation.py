"""How many questions do simulated learners need until they truly know every skill?

python -m benchmarks.tutoring_simulation [--learners N] [--seed N]
"""

from argparse import ArgumentParser
from collections.abc import Callable, Generator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count, cycle, product
from random import Random
from statistics import mean, stdev

import learntrace.testing
from benchmarks.papers.common import print_table
from benchmarks.tutoring_learners import (
    QUESTIONS_PER_SKILL,
    SKILLS,
    Course,
    Gradual,
    Item,
    Learner,
    Sudden,
)
from learntrace import Question, QuestionRule, Skill

PER_VISIT = 5  # questions on one skill, in the fixed order
PER_DAY = 60
START = datetime(2025, 1, 6, 9, tzinfo=UTC)
GOOD_ENOUGH = 0.7  # the true chance on a typical question, when the tutor lets go

# Yields the question to ask, and is sent whether the answer was right.
Order = Generator[Item, bool]


def random_order(course: Course, name: str) -> Order:
    """The whole bank shuffled, again and again."""
    random = Random(f"order {name}")
    while True:
        for item in random.sample(course.items, len(course.items)):  # noqa: UP028 (it is sent to)
            yield item


def fixed_order(course: Course, name: str) -> Order:
    """A few questions on each skill, prerequisites first, and round again."""
    for lap in count():
        for skill, number in product(range(SKILLS), range(PER_VISIT)):
            position = (lap * PER_VISIT + number) % QUESTIONS_PER_SKILL
            yield course.items[skill * QUESTIONS_PER_SKILL + position]


def adaptive(sdk: learntrace.Client, course: Course, name: str) -> Order:
    """If the tutor calls it done too early, practice goes on, and counts against it."""
    items = {item.id: item for item in course.items}
    rule = QuestionRule(keep_practicing=True)
    for asked in count():
        at = START + timedelta(days=asked // PER_DAY)
        item = items[sdk.next_question(name, rule=rule, at=at).question_id]
        sdk.record_response(name, item.id, correct=(yield item), occurred_at=at)


def questions_needed(learner: Learner, order: Order) -> int:
    with closing(order):
        asked, right = 0, None
        while len(learner.known) < SKILLS:
            right = learner.answer(order.send(right))
            asked += 1
        return asked


def until_the_tutor_stops(
    sdk: learntrace.Client, sittings: int, learner: Learner, name: str
) -> int:
    """The learner comes back when told to, for at most so many sittings."""
    items = {item.id: item for item in learner.course.items}
    asked, at = 0, START
    for _ in range(sittings):
        while question_id := (step := sdk.next_question(name, at=at)).question_id:
            right = learner.answer(items[question_id])
            sdk.record_response(name, question_id, correct=right, occurred_at=at)
            asked += 1
        if (at := step.come_back_at) is None:
            break
    return asked


def until_three_in_a_row(learner: Learner, name: str) -> int:
    """The usual rule: each skill in turn, prerequisites first."""
    asked = 0
    for skill in range(SKILLS):
        items = cycle(item for item in learner.course.items if item.skill == skill)
        streak = 0
        while streak < 3:
            streak = streak + 1 if learner.answer(next(items)) else 0
            asked += 1
    return asked


def tutor_for(course: Course) -> learntrace.Client:
    sdk = learntrace.testing.connect()
    sdk.register_questions(Question(item.id, [item.skill]) for item in course.items)
    sdk.register_skills(Skill(at, prerequisites=needs) for at, needs in enumerate(course.needs))
    return sdk


def compare_stops(kind: type[Learner], course: Course, names: list[str]) -> list[str]:
    """The questions asked, and the share of skills that are good enough, when each rule stops."""

    def summary(teach: Callable[[Learner, str], int]) -> str:
        learners = [kind(course, name) for name in names]
        asked = mean(map(teach, learners, names, strict=False))
        chances = (one.chance(Item("", skill, 0)) for one in learners for skill in range(SKILLS))
        return f"{mean(chance >= GOOD_ENOUGH for chance in chances):.0%} after {asked:.0f}"

    cells = [summary(until_three_in_a_row)]
    for sittings in (1, 100):
        with tutor_for(course) as sdk:
            cells.append(summary(partial(until_the_tutor_stops, sdk, sittings)))
    return cells


def compare_orders(kind: type[Learner], course: Course, names: list[str]) -> list[str]:
    """Every order meets the same learners."""
    with tutor_for(course) as sdk:
        orders: list[Callable[..., Order]] = [random_order, fixed_order, partial(adaptive, sdk)]
        needed = [
            [questions_needed(kind(course, name), order(course, name)) for name in names]
            for order in orders
        ]
    return [
        *(f"{mean(counts):.0f} ± {stdev(counts) / len(counts) ** 0.5:.0f}" for counts in needed),
        *(f"{1 - mean(needed[-1]) / mean(counts):.0%}" for counts in needed[:-1]),
    ]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--learners", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    names = [f"learner-{arguments.seed}-{number}" for number in range(arguments.learners)]
    table = [
        [
            kind.__name__.lower(),
            "yes" if linked else "no",
            *compare_orders(kind, Course(Random(arguments.seed), linked), names),
        ]
        for kind, linked in product((Sudden, Gradual), (True, False))
    ]
    orders = ["random", "fixed", "`next_question`", "fewer than random", "fewer than fixed"]
    print_table(["learners", "prerequisites", *orders], table)

    course = Course(Random(arguments.seed), with_prerequisites=True)
    table = [
        [kind.__name__.lower(), *compare_stops(kind, course, names)] for kind in (Sudden, Gradual)
    ]
    print_table(["learners", "three in a row", "the first sitting", "`ALL_MASTERED`"], table)


if __name__ == "__main__":
    main()
