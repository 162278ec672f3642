"""The verdict on simulated learners whose true chance is known, beside the rules that LMSs use.

python -m benchmarks.verdicts [--learners N] [--seed N]
"""

from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import count
from math import inf
from random import Random
from statistics import mean, median
from typing import NamedTuple

import learntrace.testing
from learntrace import Question, Response

START = datetime(2025, 1, 6, 9, tzinfo=UTC)
QUESTIONS = 60


class Try(NamedTuple):
    question: int
    right: bool
    hints: int = 0


class Kind(NamedTuple):
    tries: Callable[[Random], list[Try]]
    knows_from: int | None = None  # the answer from which a verdict is true, if any
    options: int | None = None


def at(*chances: float) -> Callable[[Random], list[Try]]:
    return lambda random: [Try(n, random.random() < one) for n, one in enumerate(chances)]


def until_right(random: Random) -> list[Try]:
    """Tries the four options of each question in turn."""
    misses = [random.randrange(4) for _ in range(15)]
    return [Try(n, turn == last) for n, last in enumerate(misses) for turn in range(last + 1)]


KINDS = {
    "25% right, 40 questions": Kind(at(*[0.25] * 40)),
    "50% right, 40 questions": Kind(at(*[0.5] * 40)),
    "the same, with `options=2`": Kind(at(*[0.5] * 40), options=2),
    "retries until right, 15 questions": Kind(until_right),
    "one question 20 times": Kind(lambda _: [Try(0, True)] * 20),
    "20 right, all hinted": Kind(lambda _: [Try(n, True, 1) for n in range(20)]),
    "90% right": Kind(at(*[0.9] * 60), knows_from=0),
    "20% right for 20 answers, then 95%": Kind(at(*[0.2] * 20, *[0.95] * 40), knows_from=20),
}


def three_in_a_row(tries: Sequence[Try], _: int | None) -> list[bool]:
    return [n > 1 and all(one.right for one in tries[n - 2 : n + 1]) for n in range(len(tries))]


def eight_of_ten(tries: Sequence[Try], _: int | None) -> list[bool]:
    return [sum(one.right for one in tries[max(0, n - 9) : n + 1]) >= 8 for n in range(len(tries))]


def bayesian_tracing(tries: Sequence[Try], options: int | None) -> list[bool]:
    """At .95, with a prior of .3, learning .1, a slip of .1, and a guess of .25 unless declared."""
    known, guess, verdicts = 0.3, 1 / (options or 4), []
    for one in tries:
        if_known, if_not = (0.9, guess) if one.right else (0.1, 1 - guess)
        known = known * if_known / (known * if_known + (1 - known) * if_not)
        known += 0.1 * (1 - known)
        verdicts.append(known >= 0.95)
    return verdicts


PEERS = {
    "three in a row": three_in_a_row,
    "8 of the last 10": eight_of_ten,
    "BKT": bayesian_tracing,
}


def recorded(learners: Sequence[Sequence[Try]], options: int | None = None) -> learntrace.Client:
    """Each learner's id is their place in the list. They answer a minute apart."""
    sdk = learntrace.testing.connect()
    sdk.register_questions(Question(n, ["skill"], options=options) for n in range(QUESTIONS))
    sdk.record_responses(
        Response(who, one.question, correct=one.right, hints=one.hints, occurred_at=time)
        for who, tries in enumerate(learners)
        for one, time in zip(tries, _minutes(), strict=False)
    )
    return sdk


def ours(learners: Sequence[Sequence[Try]], options: int | None) -> list[list[bool]]:
    with recorded(learners, options) as sdk:
        return [[one.mastered for one in sdk.history(who)] for who in range(len(learners))]


def outcome(kind: Kind, verdicts: Sequence[list[bool]]) -> float:
    """The share who are ever wrongly passed, or else the median answers to a true verdict."""
    if kind.knows_from is None:
        return mean(map(any, verdicts))
    later = (own[kind.knows_from :] for own in verdicts)
    return median(own.index(True) + 1 if any(own) else inf for own in later)


def learners_of(kind: Kind, number: int, seed: int) -> list[list[Try]]:
    random = Random(seed)
    return [kind.tries(random) for _ in range(number)]


def coverage(answers: int, number: int, seed: int) -> float:
    """How often the interval holds a true chance that is drawn evenly from 0 to 1."""
    random = Random(seed)
    chances = [random.random() for _ in range(number)]
    with recorded([at(*[chance] * answers)(random) for chance in chances]) as sdk:
        found = sdk.class_mastery(range(number), at=START + timedelta(hours=1)).values()
    return mean(
        own["skill"].low <= chance <= own["skill"].high
        for own, chance in zip(found, chances, strict=True)
    )


def _minutes() -> Iterator[datetime]:
    return (START + timedelta(minutes=n) for n in count())


def main() -> None:
    from benchmarks.papers.common import print_table

    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--learners", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    number, seed = vars(parser.parse_args()).values()
    table = []
    for name, kind in KINDS.items():
        learners = learners_of(kind, number, seed)
        peers = ([rule(tries, kind.options) for tries in learners] for rule in PEERS.values())
        figures = [outcome(kind, verdicts) for verdicts in (ours(learners, kind.options), *peers)]
        form = "{:.1%}" if kind.knows_from is None else "{:g} answers"
        table.append([name, *map(form.format, figures)])
    print_table(["learner", "learntrace", *PEERS], table)
    lengths = [1, 3, 10, 30]
    held = [f"{coverage(answers, number, seed):.1%}" for answers in lengths]
    print_table(["answers", *map(str, lengths)], [["the interval holds the true chance", *held]])


if __name__ == "__main__":
    main()
