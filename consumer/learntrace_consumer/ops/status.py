"""What an operator wants to know at a glance."""

from contextlib import closing
from datetime import UTC, datetime
from typing import Any, NamedTuple

from kafka.errors import KafkaError

from learntrace.engine.tracer import Tracer
from learntrace.kafka.compat import topic_id
from learntrace.kafka.options import open_consumer
from learntrace.store import log, positions, rejects
from learntrace.store.transaction import Mode
from learntrace.types.errors import ConfigurationError, UnavailableError
from learntrace.types.settings import Settings
from learntrace_consumer.ops import losses, topic

_RECOVER = "Import those answers again, then run `learntrace status --clear-losses`."


class _Backlog(NamedTuple):
    topic_id: str
    lag: int
    expired: int  # deleted unread, which no worker has noticed yet


def read_status(tracer: Tracer, settings: Settings, tenant: str) -> dict[str, Any]:
    """`problems` lists what needs a person."""
    with tracer.transaction(Mode.SCAN) as transaction:
        stored = positions.read_by_name(transaction, settings.topic)
        times = [position.newest_event_at for position in stored if position.newest_event_at]
        # Where no consumer keeps the time, it takes a scan of the log.
        newest = max(times, default=None) if stored else log.newest_recorded_at(transaction)
        rejected = rejects.count(transaction)
    topic_ids = {position.topic_id for position in stored}
    problems, lag, expired = [], None, sum(position.expired for position in stored)
    if settings.kafka:
        try:
            backlog = _backlog(tracer, settings)
        except UnavailableError as error:
            problems.append(str(error))
        else:
            lag, expired = backlog.lag, expired + backlog.expired
            topic_ids.add(backlog.topic_id)
    if expired:
        problems.append(f"Kafka deleted {expired} messages before they were applied. {_RECOVER}")
    if len(topic_ids) > 1:
        problems.append(f"The topic was deleted, with whatever was unread in it. {_RECOVER}")
    if rejected:
        problems.append(f"{rejected} messages could not be read. See `learntrace rejects list`.")
    return {
        "database": str(tracer.database),
        "schema": tracer.require_schema().version,
        "tenant": tenant,
        "model": next(model.id for model in tracer.models.history(tenant) if model.active),
        "topic": settings.topic if settings.kafka else None,
        "lag": lag,
        "newest_event_age_s": newest and round((datetime.now(UTC) - newest).total_seconds(), 1),
        "rejects": rejected,
        "expired": expired,
        "problems": problems,
    }


def clear_losses(tracer: Tracer, settings: Settings) -> None:
    if not settings.kafka:
        raise ConfigurationError("No broker is set. Set LEARNTRACE_KAFKA, or pass --kafka.")
    current = _backlog(tracer, settings).topic_id
    tracer.write(lambda transaction: positions.forget_losses(transaction, settings.topic, current))


def _backlog(tracer: Tracer, settings: Settings) -> _Backlog:
    try:
        with closing(open_consumer(settings, topic.TIMEOUT_MS)) as consumer:
            partitions = consumer.partitions_for_topic(settings.topic)
            kept = topic.kept_offsets(consumer, settings.topic, partitions)
            id_ = topic_id(consumer, settings.topic)
    except (KafkaError, OSError) as error:
        raise UnavailableError(f"Kafka at {settings.kafka} failed: {error!r}.") from error
    if not kept:
        raise UnavailableError("The topic does not exist. `learntrace consume` creates it.")
    stored = losses.next_offsets(tracer, id_)
    spans = [(stored.get(partition, 0), offsets) for partition, offsets in kept.items()]
    return _Backlog(
        id_,
        sum(len(range(max(at, offsets.start), offsets.stop)) for at, offsets in spans),
        sum(len(range(at, offsets.start)) for at, offsets in spans),
    )
