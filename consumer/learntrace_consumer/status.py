"""What an operator wants to know at a glance."""

from contextlib import closing
from datetime import UTC, datetime
from typing import Any

from kafka.errors import KafkaError
from sqlalchemy import func, select

from learntrace.settings import Settings
from learntrace.store import positions, tables
from learntrace.store.transaction import Mode
from learntrace.tracer import Tracer
from learntrace.transport.options import topic_id
from learntrace_consumer import topic


def read_status(tracer: Tracer, settings: Settings, tenant: str) -> dict[str, Any]:
    """`problems` lists what needs a person. Each query is cheap, however large the log."""
    stored = tables.positions.c
    with tracer.transaction(Mode.SCAN) as transaction:
        newest, expired = transaction.execute(
            select(func.max(stored.newest_event_at), func.sum(stored.expired)).where(
                stored.topic == settings.topic
            )
        ).one()
        rejects = transaction.execute(select(func.count()).select_from(tables.rejects)).scalar()
    problems = []
    if expired:
        problems.append(f"Kafka deleted {expired} messages before they were applied.")
    if rejects:
        problems.append(f"{rejects} messages could not be read. See `learntrace rejects list`.")
    lag = None
    if settings.kafka:
        try:
            lag = _lag(tracer, settings)
            if lag is None:
                problems.append("The topic does not exist. `learntrace consume` creates it.")
        except (KafkaError, OSError) as error:
            problems.append(f"Kafka at {settings.kafka} failed: {error!r}.")
    return {
        "database": str(tracer.database),
        "schema": tracer.require_schema().version,
        "tenant": tenant,
        "model": next(model.id for model in tracer.models.history(tenant) if model.active),
        "topic": settings.topic if settings.kafka else None,
        "lag": lag,
        "newest_event_age_s": newest and round((datetime.now(UTC) - newest).total_seconds(), 1),
        "rejects": rejects,
        "expired": int(expired or 0),
        "problems": problems,
    }


def _lag(tracer: Tracer, settings: Settings) -> int | None:
    with closing(topic.open_consumer(settings)) as consumer:
        ends = topic.end_offsets(consumer, settings.topic)
        id_ = topic_id(consumer, settings.topic)
    with tracer.transaction(Mode.READ) as transaction:
        stored = positions.read(transaction, id_)
    behind = (end - (stored[at].next_offset if at in stored else 0) for at, end in ends.items())
    return sum(max(0, count) for count in behind) if ends else None
