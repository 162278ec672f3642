"""A batch of statements as events, with a receipt for each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, cast
from uuid import uuid4

from learntrace.process import clock
from learntrace.types import events
from learntrace.types.errors import InvalidInputError
from learntrace.types.events import ResponseEvent, VoidEvent
from learntrace.types.records import Answer, Skip, Void
from learntrace.types.results import Outcome
from learntrace.xapi.statements import StatementReader, unwrapped

_UNRECORDED: dict[Outcome | None, dict[str, Any]] = {
    Outcome.CONFLICT: {
        "outcome": "conflict",
        "reason": "a statement with other content already has this id",
    },
    Outcome.ERASED: {"outcome": "skipped", "reason": "its student was erased"},
}

type Statements = Mapping[str, Any] | Iterable[Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class StatementReceipt:
    statement_id: str  # an answer's is its event id too
    outcome: Literal["recorded", "voided", "skipped", "conflict"]
    reason: str | None = None
    student_id: str | None = None
    question_id: str | None = None


class Batch:
    """Raises if any statement is invalid, so that none of them is recorded."""

    def __init__(self, statements: Statements, reader: StatementReader, tenant: str) -> None:
        self.answers: list[ResponseEvent] = []
        self.voids: list[VoidEvent] = []
        self._receipts: list[tuple[StatementReceipt, ResponseEvent | None]] = []
        if isinstance(statements, str | bytes) or not isinstance(statements, Iterable):
            raise InvalidInputError("statements: should be a parsed JSON object, or a list of them")
        given = set()
        for place, record in enumerate(
            [statements] if isinstance(statements, Mapping) else statements
        ):
            try:
                statement_id, meaning = reader.read(record)
                if unwrapped(record).get("id"):
                    if statement_id in given:
                        raise InvalidInputError("an earlier statement of this batch has its id")
                    given.add(statement_id)
                self._add(statement_id or str(uuid4()), meaning, tenant)
            except InvalidInputError as error:
                raise InvalidInputError(f"statements[{place}]: {error}") from error

    def receipts(self, outcomes: Mapping[int, Outcome]) -> list[StatementReceipt]:
        """`outcomes` are by the `id` of each answer."""
        return [
            replace(receipt, **_UNRECORDED.get(outcomes.get(id(event)), {}))
            for receipt, event in self._receipts
        ]

    def _add(self, statement_id: str, meaning: Answer | Void | Skip, tenant: str) -> None:
        event = None
        match meaning:
            case Skip(reason):
                receipt = StatementReceipt(statement_id, "skipped", reason)
            case Void(target):
                self.voids.append(
                    VoidEvent(tenant=tenant, event_id=target, recorded_at=clock.now())
                )
                receipt = StatementReceipt(statement_id, "voided")
            case Answer(_, student, question):
                now = clock.stamp(meaning.occurred_at)
                values = meaning._replace(
                    event_id=statement_id, occurred_at=meaning.occurred_at or now
                )
                built = events.build(
                    type="response",
                    tenant=tenant,
                    recorded_at=now,
                    statement=True,
                    **values._asdict(),
                )
                self.answers.append(event := cast(ResponseEvent, built))
                receipt = StatementReceipt(statement_id, "recorded", None, student, question)
        self._receipts.append((receipt, event))
