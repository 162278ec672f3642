"""What flows out to the LMS."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from pydantic import TypeAdapter


class ChangeKind(StrEnum):
    MASTERED = "mastered"
    MASTERY_LOST = "mastery_lost"
    STUCK = "stuck"
    UNSTUCK = "unstuck"


class Cause(StrEnum):
    ANSWER = "answer"
    IMPORT = "import"
    REGRADE = "regrade"  # or a retraction, of one answer or a whole question
    CATALOG = "catalog"  # a question's skills or options changed
    RENAME = "rename"
    MERGE = "merge"
    REFOLD = "refold"  # under another model or release, or after a repair or an erasure


@dataclass(frozen=True, slots=True)
class Change:
    """A turn in a student's standing on a skill. One that is delivered again has the same `id`."""

    id: str
    cursor: str  # for `changes(after=...)`
    kind: ChangeKind
    student_id: str
    skill: str
    at: datetime  # of the answer that made it, or else of the change itself
    cause: Cause
    tenant: str
    version: Literal[1] = 1


@dataclass(frozen=True, slots=True)
class Due:
    """A mastered skill whose verdict has lapsed."""

    student_id: str
    skill: str
    review_at: datetime


@dataclass(frozen=True, slots=True)
class Repair:
    """What a repair changed or, in a dry run, would."""

    students: int = 0
    answers: int = 0
    questions: int = 0
    without_choice: int = 0  # answers that a new key cannot mark, and which keep their score


CHANGE: TypeAdapter[Change] = TypeAdapter(Change)


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **CHANGE.json_schema()}
