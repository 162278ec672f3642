"""Publishes the changes that any writer has committed, in order and at least once."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from kafka import KafkaProducer
from kafka.errors import KafkaError

from learntrace.engine.tracer import Tracer
from learntrace.kafka import compat
from learntrace.kafka.options import is_refusal, options_for
from learntrace.kafka.publisher import JavaPartitioner
from learntrace.store import changes
from learntrace.store.transaction import Mode
from learntrace.types.changes import CHANGE
from learntrace.types.errors import LearntraceError
from learntrace.types.events import message_key
from learntrace.types.settings import Settings
from learntrace_consumer.ops import metrics, topic

logger = logging.getLogger("learntrace.consumer")

LOOK_EVERY_S = 0.25
RETRY_S, RETRY_REFUSED_S = 2.0, 60.0
AT_ONCE = 2000
TIMEOUT_S = 10


class Relay:
    """It never holds up the answers: what it cannot publish waits in the database."""

    def __init__(self, tracer: Tracer, settings: Settings, is_my_turn: Callable[[], bool]) -> None:
        self._tracer, self._settings, self._is_my_turn = tracer, settings, is_my_turn
        self._producer: Any = None
        self._stop, self._finish = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="learntrace-relay", daemon=True)
        self._thread.start()

    def close(self, *, finish: bool) -> None:
        self._finish = finish
        self._stop.set()
        self._thread.join(None if finish else 5)

    def _run(self) -> None:
        pause = LOOK_EVERY_S
        while not self._stop.wait(pause):
            pause = self._publish_all() if self._is_my_turn() else LOOK_EVERY_S
        if self._finish:
            self._publish_all()
        self._disconnect()

    def _publish_all(self) -> float:
        """Returns how long to wait."""
        try:
            self._producer = self._producer or self._connect()
            while self._publish_some() == AT_ONCE and (self._finish or self._is_my_turn()):
                pass
        except (KafkaError, OSError, LearntraceError) as error:
            name = self._settings.topic_of_changes
            logger.warning("Changes cannot be published to %s (%r). They wait.", name, error)
            self._disconnect()
            return RETRY_REFUSED_S if is_refusal(error) else RETRY_S
        return LOOK_EVERY_S

    def _publish_some(self) -> int:
        with self._tracer.transaction(Mode.READ) as transaction:
            after = changes.serial(transaction, changes.PUBLISHED)
            found = changes.read(transaction, None, after, AT_ONCE)
        send = partial(self._producer.send, self._settings.topic_of_changes)
        sent = [
            send(CHANGE.dump_json(one), message_key(one.tenant, one.student_id)) for one in found
        ]
        deadline = time.monotonic() + TIMEOUT_S
        for future in sent:
            if not future.succeeded():
                future.get(max(0, deadline - time.monotonic()))
        if found:
            latest = int(found[-1].cursor)
            self._tracer.write(partial(changes.set_serial, name=changes.PUBLISHED, value=latest))
            metrics.CHANGES.inc(len(found))
        return len(found)

    def _connect(self) -> Any:
        topic.ensure_topic(self._settings, self._settings.topic_of_changes)
        options = options_for(
            KafkaProducer,
            self._settings,
            acks="all",
            partitioner=JavaPartitioner(),
            batch_size=1 << 17,
            linger_ms=20,
            max_block_ms=topic.TIMEOUT_MS,
            bootstrap_timeout_ms=topic.TIMEOUT_MS,
        )
        return compat.open_client(KafkaProducer, options)

    def _disconnect(self) -> None:
        if self._producer:
            compat.force_close(self._producer)
        self._producer = None
