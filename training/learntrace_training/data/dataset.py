"""A history frame as arrays, encoded by the code that serving uses."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from learntrace.model.bundle import Floats
from learntrace.model.state import State
from learntrace.model.steps import UNKNOWN, Ints, Steps, take_steps
from learntrace.model.vocabulary import OVERALL, Vocabulary
from learntrace_training.data.history import answers_of, catalog_of

# Students are dealt into folds. Fold 0 validates a model, and all serve for cross-fitting.
FOLDS = 10
# With fewer students, too few validate for a network to be stopped in time.
SMALL_CLASS_BELOW = 50
OBSCURED_RUN = 32
# An effect is only noise unless it foretells other students' errors by so many standard errors.
LEAST_AGREEMENT = 3.0

type Mask = NDArray[np.bool_]
type Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Catalog:
    """The ids that a model knows. The id at position i has row i + 1; row 0 is any other."""

    questions: list[str] = field(default_factory=list)
    skills: list[str] = field(default_factory=list)
    question_skills: list[list[int]] = field(default_factory=list)

    @classmethod
    def of(cls, history: pl.DataFrame) -> Self:
        tagged = catalog_of(history)
        questions = history["question_id"].unique().sort().to_list()
        tags = [tagged.get(question, (OVERALL,)) for question in questions]
        skills = sorted({skill for names in tags for skill in names})
        position = {skill: at for at, skill in enumerate(skills)}
        positions = [[position[skill] for skill in names] for names in tags]
        return cls(questions, skills, positions)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.questions, self.skills, self.question_skills)


@dataclass(frozen=True)
class Dataset:
    """N responses, student after student."""

    catalog: Catalog
    steps: Steps
    source_row: Ints  # [N] where each response is in the history frame
    student_fold: Ints  # [students]

    @classmethod
    def encode(cls, history: pl.DataFrame, catalog: Catalog, seed: int = 0) -> Self:
        ordered = history.with_row_index("source_row").sort(
            pl.col("source_row").min().over("student_id"), "source_row"
        )
        lengths = ordered["student_id"].rle().struct.field("len").to_list()
        answers = iter(answers_of(ordered, catalog_of(history)))
        runs = [list(islice(answers, length)) for length in lengths]
        steps = take_steps(catalog.vocabulary, [State() for _ in runs], runs)
        folds = np.random.default_rng(seed).permutation(len(runs)) % FOLDS
        return cls(catalog, steps, ordered["source_row"].to_numpy().astype(np.int64), folds)

    @property
    def question_count(self) -> int:
        """Rows of a question table, with row 0."""
        return len(self.catalog.questions) + 1

    @property
    def skill_count(self) -> int:
        """Rows of a skill table, with row 0."""
        return len(self.catalog.skills) + 1

    @property
    def is_small_class(self) -> bool:
        return len(self.student_fold) < SMALL_CLASS_BELOW

    @cached_property
    def lengths(self) -> Ints:
        return np.array(self.steps.lengths, np.int64)

    @cached_property
    def starts(self) -> Ints:
        """[students] each student's first response."""
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def student(self) -> Ints:
        """[N] whose response it is."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def position(self) -> Ints:
        """[N] how many of the student's responses come before it."""
        return np.arange(len(self.student)) - self.starts[self.student]

    @cached_property
    def fold(self) -> Ints:
        return self.student_fold[self.student]

    @cached_property
    def training(self) -> Mask:
        """[N] true for responses to learn from, false for those of validation students."""
        mask: Mask = self.fold > 0
        return mask

    @property
    def score(self) -> Floats:
        return self.steps.outcome[:, 0]

    @cached_property
    def shares(self) -> Floats:
        """[N, K] each skill's part in a response. Each row adds up to 1."""
        mask = (self.steps.slots > 0).astype(np.float32)
        shares: Floats = mask / mask.sum(1, keepdims=True)
        return shares

    def common_questions(self, least_responses: int, most: int) -> Ints:
        """The rows of the most answered questions."""
        counts = np.bincount(self.steps.question, minlength=self.question_count)
        rows = np.argsort(-counts, kind="stable")[:most]
        return np.sort(rows[counts[rows] >= least_responses])

    def cross_fitted_sums(self, rows: Ints, cell: Ints, values: Doubles, cells: int) -> Doubles:
        """[FOLDS + 1, cells] the rows' values by cell: without each fold in turn, then with all."""
        flat = np.bincount(self.fold[rows] * cells + cell, values, (FOLDS + 1) * cells)
        sums = flat.reshape(FOLDS + 1, cells)
        others: Doubles = sums.sum(0) - sums
        return others

    def is_foretold_by(self, effect: Floats, expected: Doubles) -> bool:
        """Whether a cross-fitted effect on each response's logit improves on `expected`."""
        agreement = effect * (self.score - expected)
        return bool(agreement.sum() > LEAST_AGREEMENT * np.linalg.norm(agreement))

    def obscured(self, share: float, random: np.random.Generator) -> Self:
        """Hides ids and times in some runs of training responses, as serving may have to."""
        steps, run = self.steps, np.arange(len(self.fold)) // OBSCURED_RUN

        def chosen(rate: float) -> Mask:
            picked: Mask = (random.random(run[-1] + 1) < rate)[run]
            return picked & self.training

        new_question, untimed = chosen(share), chosen(2 * share)
        new_skills = chosen(share / 2)[:, None]
        unmeasured = untimed[:, None] & np.array([False, True, True])
        steps = replace(
            steps,
            question=np.where(new_question, 0, steps.question),
            skills=np.where(new_skills, 0, steps.skills),
            day=np.where(untimed, UNKNOWN, steps.day),
            gap=np.where(untimed, UNKNOWN, steps.gap),
            skill_gaps=np.where(untimed[:, None], UNKNOWN, steps.skill_gaps),
            outcome=np.where(unmeasured, UNKNOWN, steps.outcome),
        )
        return replace(self, steps=steps)
