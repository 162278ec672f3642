"""Each question's figures and flags."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

import numpy as np

from learntrace.tutoring.health import tags
from learntrace.tutoring.health.curves import fit_curves
from learntrace.tutoring.health.keys import OptionReport, check_key
from learntrace.tutoring.health.shifts import find_shift
from learntrace.tutoring.health.tries import Try, first_tries
from learntrace.tutoring.logistic import chance_of
from learntrace.types.inputs import Question

ERRORS_EITHER_WAY = np.array([[0], [-1.96], [1.96]])  # an estimate, and its 95% interval
LEAST_ANSWERS = 10  # for any flag
# Each of these flags needs its whole interval to be past the limit.
EASY_BELOW, HARD_ABOVE, TELLS_NOTHING_BELOW = 0.05, 0.8, 0.35


class QuestionFlag(StrEnum):
    MISKEYED = "miskeyed"
    TELLS_NOTHING = "tells_nothing"
    CHANGED = "changed"
    MISTAGGED = "mistagged"
    TOO_HARD = "too_hard"
    TOO_EASY = "too_easy"


@dataclass(frozen=True, slots=True)
class QuestionReport:
    """It rests on each student's first answer. Each low and high bound a 95% interval."""

    answers: int
    difficulty: float  # the chance that an average student misses it
    difficulty_low: float
    difficulty_high: float
    discrimination: float  # how much better strong students do: 0 is not at all, and 1 is usual
    discrimination_low: float
    discrimination_high: float
    flags: frozenset[QuestionFlag]
    likely_key: str | None  # of a mis-keyed question, if its answers name their choice
    options: tuple[OptionReport, ...]  # the most chosen first
    favoured: tuple[str, ...]  # wrong options that many choose
    changed_at: datetime | None
    became_easier: bool | None
    suggested_skills: tuple[str, ...]  # for an untagged or wrongly tagged question; the best first

    @property
    def advice(self) -> list[str]:
        """The flags and suggestions as sentences, the most pressing first."""
        key = f" Its key is likely {self.likely_key}." if self.likely_key else ""
        change = "easier, as after a leak" if self.became_easier else "harder, as after an edit"
        day = self.changed_at and self.changed_at.date()
        sentences = {
            QuestionFlag.MISKEYED: f"Probably keyed wrong: strong students miss it.{key}",
            QuestionFlag.TELLS_NOTHING: "Tells nothing: weak students do about as well as strong.",
            QuestionFlag.CHANGED: f"Around {day} it became {change}.",
            QuestionFlag.MISTAGGED: "Probably tagged wrong.",
            QuestionFlag.TOO_HARD: "Too hard: few get it right.",
            QuestionFlag.TOO_EASY: "Too easy: nearly everyone gets it right.",
        }
        found = [sentence for flag, sentence in sentences.items() if flag in self.flags]
        if self.suggested_skills:
            found.append(f"It seems to test {' or '.join(self.suggested_skills)}.")
        if self.favoured and not self.likely_key:
            found.append(f"Many choose {' or '.join(self.favoured)}, which is marked wrong.")
        return found


def question_report(
    students: Iterable[Iterable[Try]],
    catalog: Mapping[str, Question],
    skill_names: Mapping[str, str],
) -> dict[str, QuestionReport]:
    """`students` gives each one's answers in order. The most pressing questions come first."""
    tries = first_tries(students, catalog)
    catalog = {id_: catalog.get(id_) or Question(id_) for id_ in tries.question_ids}
    curves = fit_curves(tries)
    difficulties = chance_of(ERRORS_EITHER_WAY * curves.height_error - curves.height).T.tolist()
    slopes = (curves.slope + ERRORS_EITHER_WAY * curves.slope_error).T.tolist()
    by_answers = tags.fits_by_answers(tries, curves, catalog)
    by_words = tags.fits_by_words(catalog, skill_names)
    ends = tries.by_question().cumsum().astype(np.int64)
    rows_of = np.split(np.argsort(tries.question, kind="stable"), ends)

    reports = {}
    for number, (id_, question) in enumerate(catalog.items()):
        rows, difficulty, slope = rows_of[number], difficulties[number], slopes[number]
        enough = len(rows) >= LEAST_ANSWERS
        key = check_key(tries, curves, rows, judged=enough)
        shift = find_shift(tries, curves, rows) if enough else None
        own = question.skills or ()
        skills = tags.suggested_skills(own, by_answers[number], by_words.get(id_, {}))
        # A wrong key would explain all else.
        holds = (
            {QuestionFlag.MISKEYED: True}
            if key.miskeyed
            else {
                QuestionFlag.TELLS_NOTHING: slope[2] < TELLS_NOTHING_BELOW,
                QuestionFlag.MISTAGGED: bool(own and skills),
                QuestionFlag.TOO_HARD: difficulty[1] > HARD_ABOVE,
                QuestionFlag.TOO_EASY: difficulty[2] < EASY_BELOW,
            }
        )
        holds[QuestionFlag.CHANGED] = shift is not None
        reports[id_] = QuestionReport(
            len(rows),
            difficulty[0],
            difficulty[1],
            difficulty[2],
            slope[0],
            slope[1],
            slope[2],
            frozenset(flag for flag in holds if holds[flag] and enough),
            key.likely_key,
            key.options,
            key.favoured,
            shift and shift.at,
            shift and shift.easier,
            () if own and key.miskeyed else skills,
        )
    return dict(sorted(reports.items(), key=_urgency))


def _urgency(item: tuple[str, QuestionReport]) -> tuple[list[bool], str]:
    question_id, report = item
    return [flag not in report.flags for flag in QuestionFlag], question_id
