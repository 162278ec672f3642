"""Polled messages, on their way into the database with their positions."""

import logging
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from learntrace.engine.dedupe import Applied
from learntrace.engine.tracer import Tracer
from learntrace.engine.write import WRITE_PAUSE_S
from learntrace.kafka.records import Message
from learntrace.store import positions
from learntrace.store.rejects import Reject
from learntrace.store.transaction import Transaction
from learntrace.types.bulk import decode_responses
from learntrace.types.errors import InvalidInputError
from learntrace.types.events import Event, decode
from learntrace_consumer.ops import metrics, rejects

logger = logging.getLogger("learntrace.consumer")


class RewoundError(Exception):
    """The database is behind what this worker has applied, as it is after a restore."""


class Span(NamedTuple):
    start: int  # the position that the database should have
    stop: int
    newest_event_at: datetime | None = None


@dataclass
class Batch:
    topic: str
    topic_id: str
    spans: dict[int, Span] = field(default_factory=dict)  # by partition
    events: list[Event] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    size: int = 0  # messages, or their kilobytes where those are more

    def add(self, partition: int, start: int, messages: list[Message]) -> None:
        start, _, newest = self.spans.get(partition, Span(start, start))
        values = [message.value or b"" for message in messages]
        for message, response in zip(messages, decode_responses(values), strict=True):
            try:
                self.events.append(response or decode(message.value))
                newest = self.events[-1].recorded_at
            except InvalidInputError as error:
                self.rejects.append(rejects.reject_of(self.topic_id, partition, message, error))
        self.spans[partition] = Span(start, messages[-1].offset + 1, newest)
        length = sum(map(len, values)) + sum([len(message.key or b"") for message in messages])
        self.size += max(len(messages), length // 1000)

    def commit(self, tracer: Tracer) -> Applied:
        def alongside(transaction: Transaction) -> None:
            transaction.expect_no_pause(WRITE_PAUSE_S)
            rejects.keep(tracer, transaction, self.rejects)
            self._move_positions(transaction)

        with metrics.BATCH_SECONDS.time():
            applied = tracer.apply(self.events, alongside=alongside, finish=False)
        for outcome, count in {
            "stored": applied.stored,
            "duplicate": applied.duplicates,
            "conflict": len(applied.conflicts),
            "erased": applied.erased,
            "rejected": len(self.rejects),
        }.items():
            metrics.EVENTS.labels(outcome).inc(count)
        if self.events:
            metrics.NEWEST_EVENT.set(self.events[-1].recorded_at.timestamp())
        if self.rejects:
            logger.error(
                "%d messages could not be read (first: %s). See `learntrace rejects list`.",
                len(self.rejects),
                self.rejects[0].reason,
            )
        return applied

    def _move_positions(self, transaction: Transaction) -> None:
        stored = positions.lock(transaction, self.topic_id, self.topic, list(self.spans))
        moved = []
        for partition, (start, stop, newest) in self.spans.items():
            position = stored[partition]
            if position.next_offset < start:
                raise RewoundError
            if position.next_offset < stop:  # else this worker stalled, and its heir is ahead
                newest = newest or position.newest_event_at
                moved.append(position._replace(next_offset=stop, newest_event_at=newest))
        positions.save(transaction, moved)
