"""What became of every row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

KEPT_LINES = 1000
SHOWN_LINES = 10


class Outcome(StrEnum):
    REFUSED = "refused"  # should have been an answer, but is faulty
    SKIPPED = "skipped"  # is sound, but no graded answer
    AMENDED = "amended"  # was taken without an optional value


@dataclass
class Tally:
    count: int = 0
    lines: list[int] = field(default_factory=list)


@dataclass
class Report:
    taken: int = 0
    notes: list[str] = field(default_factory=list)
    problems: dict[tuple[Outcome, str, str], Tally] = field(default_factory=dict)

    def add(self, outcome: Outcome, reason: str, file: str, lines: Sequence[int]) -> None:
        tally = self.problems.setdefault((outcome, reason, file), Tally())
        tally.count += len(lines)
        if len(tally.lines) < KEPT_LINES or lines[0] < tally.lines[-1]:
            tally.lines = sorted({*tally.lines, *lines})[:KEPT_LINES]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def count(self, outcome: Outcome) -> int:
        return sum(tally.count for key, tally in self.problems.items() if key[0] == outcome)

    def describe(self) -> Iterator[str]:
        yield from self.notes
        yield (
            f"{self.taken:,} taken, {self.count(Outcome.SKIPPED):,} skipped, "
            f"{self.count(Outcome.REFUSED):,} refused"
        )
        for (outcome, reason, file), tally in sorted(self.problems.items()):
            shown = ", ".join(map(str, tally.lines[:SHOWN_LINES]))
            more = ", ..." if len(tally.lines) > SHOWN_LINES else ""
            label = "line" if len(tally.lines) == 1 else "lines"
            yield f"  {tally.count:,} {outcome}: {reason} ({file}, {label} {shown}{more})"

    def as_json(self) -> dict[str, Any]:
        return {
            "taken": self.taken,
            **{outcome.value: self.count(outcome) for outcome in Outcome},
            "notes": self.notes,
            "problems": [
                {"outcome": outcome, "reason": reason, "file": file, **vars(tally)}
                for (outcome, reason, file), tally in sorted(self.problems.items())
            ],
        }


@dataclass(frozen=True)
class FileReport:
    """The part of a report that concerns one file."""

    report: Report
    name: str

    def add(self, outcome: Outcome, reason: str, lines: Sequence[int]) -> None:
        self.report.add(outcome, reason, self.name, lines)

    def note(self, text: str) -> None:
        self.report.note(f"{self.name}: {text}")
