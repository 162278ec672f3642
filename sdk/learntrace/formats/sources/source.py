"""A kind of table as a declaration: how it is recognised, and how its columns map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from learntrace.formats.options import ReadOptions
from learntrace.formats.readers.table import Columns, Vocabulary
from learntrace.formats.rows import Rule


class Slot(NamedTuple):
    """One question's columns, in a table that has a student's whole attempt in each row."""

    columns: Columns
    question: str | None = None
    text: str | None = None
    max_score: str | None = None


@dataclass(frozen=True)
class Source:
    name: str
    fields: Vocabulary
    needs: tuple[str, ...]  # `a|b` needs one of the two
    slots: Callable[[Sequence[str]], list[Slot]] | None = None  # from the header
    # Makes the fields of a plain table from its own. It may add `text`, `answer` and `order`.
    cells: Callable[[], dict[str, pl.Expr]] = dict
    rules: tuple[Rule, ...] = ()
    in_quiz: bool = False  # whether its questions' names are unique only within a quiz
    best_is_full: bool = False  # whether it leaves out the full marks

    def rank(self, header: Sequence[str], options: ReadOptions) -> int:
        found = self.fields.find(header, options.columns).keys() | (
            {"student"} if options.student else set()
        )
        return sum(not found.isdisjoint(choice.split("|")) for choice in self.needs)

    def recognises(self, header: Sequence[str], options: ReadOptions) -> bool:
        whole = self.rank(header, options) == len(self.needs)
        return whole and (not self.slots or bool(self.slots(header)))
