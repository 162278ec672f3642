"""Fits the starter model on simulated students, and writes it into the package.

Usage: python -m scripts.fit_starter [OUT]
"""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from math import exp
from pathlib import Path
from random import Random

import polars as pl
import torch

from learntrace_training.data.simulation import Population
from learntrace_training.training import train
from scripts.simulated import simulated_history

SHIPPED = Path(__file__).parents[1] / "sdk/learntrace/model/starter.bundle"
COURSE = Population(knack_spread=2.1, spell_spread=1.0, spell_answers=30.0)
CARDS_A_DAY, MOST_ANSWERS = 3, 150


def flash_cards(student: int) -> Iterator[dict[str, object]]:
    """Each card is a skill. A missed one returns at once, and a known one at growing intervals."""
    random = Random(student)
    talent, now = random.gauss(0, 0.6), datetime(2020, 1, 6, 9, tzinfo=UTC)
    cards: list[dict[str, float]] = []
    answers = day = 0
    while answers < MOST_ANSWERS:
        for _ in range(CARDS_A_DAY):
            ease = talent + random.gauss(-0.3, 1.2)
            cards.append({"ease": ease, "seen": day, "due": day, "days": 0.0})
        for number, card in enumerate(cards):
            tries = 0
            while card["due"] <= day:
                retained = card["days"] and 1 / (1 + (day - card["seen"]) / card["days"])
                right = random.random() < 1 / (1 + exp(-card["ease"] - 3 * retained - 0.5 * tries))
                if right:
                    card["days"] = max(1.5, card["days"]) + 2.5 * (day - card["seen"])
                    card["due"] = day + card["days"] * random.uniform(0.3, 1.5)
                else:
                    card["days"] /= 2
                card["seen"], tries, answers = day, tries + 1, answers + 1
                yield {
                    "student_id": f"cards-{student}",
                    "question_id": f"card-{number}",
                    "score": float(right),
                    "skills": [f"card-{number}"],
                    "occurred_at": now + timedelta(days=day, seconds=10 * answers),
                }
        day += 1


def main(out: Path) -> None:
    torch.set_num_threads(1)
    course = simulated_history(800, 150, questions=4000, skills=40, population=COURSE)
    cards = pl.DataFrame([row for student in range(200) for row in flash_cards(student)])
    history = pl.concat([course, cards], how="diagonal")
    bundle = train(history, "starter", {"device": "cpu", "obscured": 0}, say=print).bundle
    out.write_bytes(bundle.to_bytes())
    print(bundle.manifest.training["dynamics"], bundle.manifest.metrics, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else SHIPPED)
