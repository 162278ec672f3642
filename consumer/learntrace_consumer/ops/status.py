"""What an operator wants to know at a glance."""

import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import Any, NamedTuple

from kafka.errors import KafkaError

from learntrace.engine.refold import all_tenants
from learntrace.engine.tracer import Tracer
from learntrace.kafka.compat import topic_id
from learntrace.kafka.options import is_compacted, open_admin, open_consumer
from learntrace.model.runtime import Model
from learntrace.store import changes, journal, models, positions, rejects, scans
from learntrace.store.transaction import Mode
from learntrace.types.errors import BundleError, UnavailableError
from learntrace.types.settings import Settings
from learntrace_consumer.ops import losses, topic

UNPUBLISHED_S = 300
_RECOVER = "Import those answers again, then run `learntrace status --clear-losses`."


class _Backlog(NamedTuple):
    topic_id: str
    lag: int
    expired: int  # deleted unread, which no worker has noticed yet
    problems: list[str]


def read_status(tracer: Tracer, settings: Settings, tenant: str) -> dict[str, Any]:
    """`problems` lists what needs a person."""
    with tracer.transaction(Mode.SCAN) as transaction:
        stored = positions.read_by_name(transaction, settings.topic)
        times = [position.newest_event_at for position in stored if position.newest_event_at]
        # Where no consumer keeps the time, it takes a scan of the log.
        newest = max(times, default=None) if stored else scans.newest_recorded_at(transaction)
        rejected, lacking = rejects.count(transaction), journal.missing(transaction)
        waiting = changes.read(transaction, None, changes.serial(transaction, changes.PUBLISHED), 1)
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
            problems += backlog.problems
    if expired:
        problems.append(f"Kafka deleted {expired} messages before they were applied. {_RECOVER}")
    if len(topic_ids) > 1:
        problems.append(f"The topic was deleted, with whatever was unread in it. {_RECOVER}")
    for name, kind, edits, since in lacking:
        what = "changes to the catalog" if kind == "catalog_edit" else "changes of model"
        problems.append(
            f"The tenant {name!r} lacks {edits} {what}, made from {since:%F %T} UTC on. A restore "
            "has lost them. Make them again, then run `learntrace status --clear-losses`."
        )
    if settings.kafka and waiting and int(waiting[0].cursor) / 1e6 < time.time() - UNPUBLISHED_S:
        problems.append(
            f"Changes are waiting to be published to {settings.topic_of_changes}. See the "
            "workers' logs."
        )
    problems += _broken_models(tracer)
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
    settings.require_kafka()
    current = _backlog(tracer, settings).topic_id
    tracer.write(lambda transaction: positions.forget_losses(transaction, settings.topic, current))
    tracer.write(journal.forget_missing)


def _backlog(tracer: Tracer, settings: Settings) -> _Backlog:
    try:
        with closing(open_consumer(settings, topic.TIMEOUT_MS)) as consumer:
            partitions = consumer.partitions_for_topic(settings.topic)
            kept = topic.kept_offsets(consumer, settings.topic, partitions)
            id_ = topic_id(consumer, settings.topic)
            problems = [
                f"An open transaction holds back partition {number} from offset {at}. Commit or "
                "abort it; kafka-transactions.sh finds its producer."
                for number, at in sorted(topic.held_back(consumer, settings.topic, kept).items())
            ]
        with closing(open_admin(settings)) as admin:
            if is_compacted(admin, settings.topic):
                problems.append(topic.COMPACTED.format(settings.topic))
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
        problems,
    )


def _broken_models(tracer: Tracer) -> Iterator[str]:
    tried = set()
    for name, model_id, *_ in all_tenants(tracer):
        if model_id and model_id not in tried:
            tried.add(model_id)
            with tracer.transaction(Mode.READ) as transaction:
                bundle = models.read_bundle(transaction, name, model_id)
            try:
                Model(bundle)
            except BundleError as error:
                yield f"The model {model_id} of the tenant {name!r} does not work. {error}"
