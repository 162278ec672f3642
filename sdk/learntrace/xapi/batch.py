"""What a sender has sent in one request, as events, with a receipt for each record."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, cast
from urllib.parse import urlsplit
from uuid import uuid4

from learntrace.process import clock
from learntrace.types import events
from learntrace.types.errors import InvalidInputError
from learntrace.types.events import ResponseEvent, VoidEvent
from learntrace.types.records import Answer, Descriptions, Skip, Void
from learntrace.types.results import Outcome
from learntrace.xapi import caliper
from learntrace.xapi.openedx import with_parts
from learntrace.xapi.statements import StatementReader, unwrapped

_UNRECORDED: dict[Outcome | None, dict[str, Any]] = {
    Outcome.CONFLICT: {
        "outcome": "conflict",
        "reason": "a statement with other content already has this id",
    },
    Outcome.ERASED: {"outcome": "skipped", "reason": "its student was erased"},
}

type Records = Mapping[str, Any] | Iterable[Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class StatementReceipt:
    statement_id: str  # an answer's is its event id too
    outcome: Literal["recorded", "voided", "skipped", "conflict"]
    reason: str | None = None
    student_id: str | None = None
    question_id: str | None = None


class Batch:
    """Reading raises if any record is invalid, so that none of them is recorded."""

    def __init__(self, tenant: str) -> None:
        self.answers: list[ResponseEvent] = []
        self.voids: list[VoidEvent] = []
        self.descriptions = Descriptions()
        self.refusal: dict[tuple[str, str], int] = {}
        self._tenant = tenant
        self._sender = "unknown"  # of the record that is being read
        self._receipts: list[tuple[StatementReceipt, ResponseEvent | None, str]] = []

    def read_xapi(self, statements: Records, reader: StatementReader) -> None:
        given = set()
        for place, record, parts in with_parts(enumerate(_each(statements, "statements"))):
            self._sender = _xapi_sender(unwrapped(record))
            with self._naming(f"statements[{place}]"):
                statement_id, meaning = reader.read(record, parts)
                if unwrapped(record).get("id"):
                    if statement_id in given:
                        raise InvalidInputError("an earlier statement of this batch has its id")
                    given.add(statement_id)
                self._add(statement_id or str(uuid4()), meaning, statement=True)

    def read_caliper(self, records: Records) -> None:
        reader = caliper.CaliperReader()
        for envelope in _each(records, "events"):
            self._sender = _at("Caliper", caliper.is_envelope(envelope) and envelope["sensor"])
            for place, record in enumerate(caliper.unpacked([envelope])):
                with self._naming(f"data[{place}]"):
                    meaning = reader.read(record)
                    own_id = meaning.event_id if isinstance(meaning, Answer) else record.get("id")
                    self._add(str(own_id), meaning, statement=False)

    def receipts(self, outcomes: Mapping[int, Outcome]) -> list[StatementReceipt]:
        """`outcomes` are by the `id` of each answer."""
        return [
            replace(receipt, **_UNRECORDED.get(outcomes.get(id(event)), {}))
            for receipt, event, _ in self._receipts
        ]

    def arrivals(self, receipts: list[StatementReceipt]) -> Counter[tuple[str, str]]:
        return Counter(
            (sender, f"{one.outcome}: {one.reason}" if one.reason else one.outcome)
            for one, (*_, sender) in zip(receipts, self._receipts, strict=True)
        )

    @contextmanager
    def _naming(self, record: str) -> Iterator[None]:
        try:
            yield
        except InvalidInputError as error:
            self.refusal[self._sender, f"refused, with its batch: {ascii(str(error))[1:-1]}"] = 1
            raise InvalidInputError(f"{record}: {error}") from error

    def _add(self, record_id: str, meaning: Answer | Void | Skip, *, statement: bool) -> None:
        event = None
        match meaning:
            case Skip(reason):
                receipt = StatementReceipt(record_id, "skipped", reason)
            case Void(target):
                now = clock.now()
                self.voids.append(VoidEvent(tenant=self._tenant, event_id=target, recorded_at=now))
                receipt = StatementReceipt(record_id, "voided")
            case Answer(_, student, question):
                now = clock.stamp(meaning.occurred_at)
                values = meaning._replace(
                    event_id=record_id, occurred_at=meaning.occurred_at or now
                )
                built = events.build(
                    type="response",
                    tenant=self._tenant,
                    recorded_at=now,
                    statement=statement,
                    **values._asdict(),
                )
                self.answers.append(event := cast(ResponseEvent, built))
                self.descriptions.note(meaning)
                receipt = StatementReceipt(record_id, "recorded", None, student, question)
        self._receipts.append((receipt, event, self._sender))


def _each(records: Records, name: str) -> Iterable[Any]:
    if isinstance(records, str | bytes) or not isinstance(records, Iterable):
        raise InvalidInputError(f"{name}: should be a parsed JSON object, or a list of them")
    return [records] if isinstance(records, Mapping) else records


def _xapi_sender(record: Any) -> str:
    match record:
        case {"actor": {"account": {"homePage": home}}}:
            return _at("xAPI", home)
    return "xAPI"


def _at(kind: str, address: object) -> str:
    with suppress(ValueError):
        if isinstance(address, str) and (host := urlsplit(address).hostname):
            return f"{kind} from {host!a}".replace("'", "")
    return kind
