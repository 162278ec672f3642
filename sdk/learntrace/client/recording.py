"""Answers and their corrections."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter

from learntrace.client.base import ClientBase
from learntrace.process import clock
from learntrace.store import log
from learntrace.store.transaction import Mode
from learntrace.types import events
from learntrace.types.errors import InvalidInputError
from learntrace.types.events import RegradeEvent, ResponseEvent, RetractionEvent
from learntrace.types.fields import IdLike, adapter, checked
from learntrace.types.inputs import Correct, Response, each_as, score_of
from learntrace.types.results import Receipt

_CORRECT: TypeAdapter[bool | None] = adapter(Correct | None)


class Recording(ClientBase):
    def record_response(
        self,
        student_id: IdLike,
        question_id: IdLike,
        *,
        correct: bool | None = None,
        score: float | None = None,
        choice: IdLike | None = None,
        skills: Iterable[IdLike] | None = None,
        occurred_at: datetime | None = None,
        event_id: IdLike | None = None,
        duration_s: float | None = None,
        hints: int | None = None,
        context: Mapping[str, Any] | None = None,
        course: IdLike | None = None,
        wait: bool = False,
    ) -> Receipt:
        """Records one answer, which is durable when this returns.

        Give either `correct` or a `score` from 0 to 1. Derive `event_id` from your own attempt id,
        and a repeated call counts once. This client's reads reflect the answer at once; with
        `wait`, so do those of every other process. `skills` add to those of a question whose
        own are not registered. `choice` is the option chosen, under one name for every student.
        """
        response = Response(
            student_id,
            question_id,
            correct=correct,
            score=score,
            choice=choice,
            skills=skills,
            occurred_at=occurred_at,
            event_id=event_id,
            duration_s=duration_s,
            hints=hints,
            context=context,
            course=course,
        )
        return self.record_events([response.to_event(self.tenant)], wait=wait)[0]

    def record_responses(
        self, responses: Iterable[Response | Mapping[str, Any]], *, wait: bool = False
    ) -> list[Receipt]:
        """Records many answers, much faster than one by one. If any is invalid, it records none."""
        valid = each_as(Response, responses, "responses")
        return self.record_events([response.to_event(self.tenant) for response in valid], wait=wait)

    def retract(self, student_id: IdLike, event_id: IdLike, *, wait: bool = False) -> Receipt:
        """Stops a response from counting, for good. The response need not have arrived yet."""
        return self._correct("retraction", wait, student_id=student_id, event_id=event_id)

    def regrade(
        self,
        student_id: IdLike,
        event_id: IdLike,
        *,
        correct: bool | None = None,
        score: float | None = None,
        wait: bool = False,
    ) -> Receipt:
        """Gives a response a new score. The response need not have arrived yet."""
        score = score_of(checked(_CORRECT, correct, "correct"), score)
        return self._correct("regrade", wait, student_id=student_id, event_id=event_id, score=score)

    def record_events(
        self,
        events: Sequence[ResponseEvent | RegradeEvent | RetractionEvent],
        *,
        wait: bool = False,
    ) -> list[Receipt]:
        """For adapters of other formats: records events made by `learntrace.events.build`."""
        if any(event.tenant != self.tenant for event in events):
            raise InvalidInputError(
                f"tenant: every event should have this client's, {self.tenant!r}"
            )
        found = self._stores.record(events, wait=wait)
        return [Receipt(event.event_id, *one) for event, one in zip(events, found, strict=True)]

    def _correct(self, kind: str, wait: bool, **values: Any) -> Receipt:
        now = clock.now()
        event: Any = events.build(
            type=kind, tenant=self.tenant, occurred_at=now, recorded_at=now, **values
        )
        if isinstance(event, RegradeEvent):
            event.occurred_at = event.recorded_at = max([now, *self._earliest_to_win(event)])
        return self.record_events([event], wait=wait)[0]

    def _earliest_to_win(self, event: RegradeEvent) -> list[datetime]:
        """The latest regrade wins by its time, and this host's clock may be behind the others'."""
        student, event_id = event.student_id, event.event_id

        def read() -> list[datetime]:
            with self._stores.tracer.transaction(Mode.READ) as transaction:
                own = log.read_corrections(transaction, self.tenant, [student]).get(student, {})
                return [
                    transaction.now(),
                    *([own[event_id].outlasted_at] if event_id in own else ()),
                ]

        unapplied = self._stores.unapplied(self.tenant, student)
        earlier = (one for one in unapplied if isinstance(one, RegradeEvent))
        return [one.recorded_at + clock.TICK for one in earlier] + (
            self._stores.if_quick(read) or []
        )
