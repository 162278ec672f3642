"""Who chooses which option, and whether another option looks more like the right one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learntrace.model.steps import Ints
from learntrace.tutoring.health.curves import Curves
from learntrace.tutoring.health.tries import Tries
from learntrace.tutoring.logistic import Doubles, logit_of

MOST_OPTIONS = 10  # shown for a question
FAVOURED_SHARE, LEAST_FAVOURING = 0.2, 5
BEYOND_CHANCE, USUAL_WRONG_OPTIONS = 2.5, 3  # the first, in standard deviations
# How steeply choosing an option rises with ability, and the logit of its share: mean and spread.
RIGHT_SLOPE, WRONG_SLOPE = (0.95, 0.35), (-0.45, 0.38)
RIGHT_SHARE, WRONG_SHARE = (0.4, 1.2), (-2.5, 1.8)
# How much better a wrong key must explain the answers than a right one, in log odds. Between these
# numbers of answers the bar falls, as chance no longer makes a hard question look wrong.
FEW_AND_MANY, LEAST_LOG_ODDS = (300, 1500), (7.0, 2.5)


@dataclass(frozen=True, slots=True)
class OptionReport:
    choice: str
    answers: int
    right: bool  # most of those who chose it were marked right
    share: float  # of the answers that name a choice
    weak_share: float  # the same, in the weakest third of those students
    strong_share: float


class Key(NamedTuple):
    miskeyed: bool
    likely_key: str | None = None
    options: tuple[OptionReport, ...] = ()
    favoured: tuple[str, ...] = ()


def check_key(tries: Tries, curves: Curves, rows: Ints, *, judged: bool) -> Key:
    """`rows` are the tries of one question. Unless it is `judged`, it only counts the options."""
    ability, right, option = curves.ability[rows], tries.score[rows] >= 0.5, tries.option[rows]
    against = -_log_odds_of_right(ability, right) if judged else 0.0
    bar = float(np.interp(len(rows), FEW_AND_MANY, LEAST_LOG_ODDS))
    named = option >= 0
    ability, right, option = ability[named], right[named], option[named]
    if not len(option):
        return Key(against >= bar)

    numbers, counts = np.unique(option, return_counts=True)
    weak, strong = np.quantile(ability, [1 / 3, 2 / 3])
    options, rivals = [], {}
    for number in numbers[np.argsort(-counts, kind="stable")[:MOST_OPTIONS]].tolist():
        chosen = option == number
        parts = chosen, chosen[ability <= weak], chosen[ability >= strong]
        is_right = bool(right[chosen].mean() >= 0.5)
        choice = tries.options[number][1]
        shares = (float(part.mean()) for part in parts)
        options.append(OptionReport(choice, int(chosen.sum()), is_right, *shares))
        if not is_right:
            rivals[choice] = _log_odds_of_right(ability, chosen)
    best = max(rivals, key=rivals.__getitem__, default=None)
    # The true key may be among the answers that name no choice.
    support = 0.0 if best is None else rivals[best] if named.mean() >= 0.5 else max(rivals[best], 0)
    # A popular wrong option is a misconception, for as long as strong students choose the key.
    miskeyed = against > 0 and against + support >= bar
    likely_key = best if miskeyed and support > 0 else None
    return Key(miskeyed, likely_key, tuple(options), _favoured(options))


def _favoured(options: list[OptionReport]) -> tuple[str, ...]:
    """A hard question has popular wrong options even when students only guess."""
    wrong = [one for one in options if not one.right]
    misses = sum(one.answers for one in wrong)
    even = 1 / (len(wrong) if len(wrong) > 1 else USUAL_WRONG_OPTIONS)
    by_chance = misses * even + BEYOND_CHANCE * (misses * even * (1 - even)) ** 0.5
    least = max(LEAST_FAVOURING, by_chance)
    return tuple(
        one.choice for one in wrong if one.share >= FAVOURED_SHARE and one.answers >= least
    )


def _log_odds_of_right(ability: Doubles, chosen: NDArray[np.bool_]) -> float:
    """How much more an option's choosers look like those of a right answer than of a wrong one."""
    count, centred = len(chosen), ability - ability.mean()
    share = (chosen.sum() + 0.5) / (count + 1)
    precision = count * share * (1 - share)
    information = centred @ centred * chosen.var() + 1e-9
    seen = (
        (centred @ chosen / information, 1 / information, RIGHT_SLOPE, WRONG_SLOPE),
        (logit_of(np.array(share)), 1 / precision, RIGHT_SHARE, WRONG_SHARE),
    )
    return float(
        sum(
            _log_density(value, noise, *if_right) - _log_density(value, noise, *if_wrong)
            for value, noise, if_right, if_wrong in seen
        )
    )


def _log_density(value: Doubles, noise: float, mean: float, spread: float) -> float:
    variance = noise + spread**2
    return float(-((value - mean) ** 2 / variance + np.log(variance)) / 2)
