"""The loop of `learntrace consume`. After any failure it goes back to the stored positions."""

import logging
import threading
import time
from contextlib import closing

from kafka import errors

from learntrace.engine.tracer import Tracer
from learntrace.kafka.options import is_refusal
from learntrace.types.errors import ConfigurationError, UnavailableError
from learntrace.types.settings import Settings
from learntrace_consumer.ops import metrics
from learntrace_consumer.worker.batch import RewoundError
from learntrace_consumer.worker.member import Member
from learntrace_consumer.worker.refolder import Refolder, Share
from learntrace_consumer.worker.relay import Relay
from learntrace_consumer.worker.writers import Writers

logger = logging.getLogger("learntrace.consumer")

CHECKPOINT_S = 2.0
RETRY_S = 1.0
STALLED_S = 300.0
UNTIL_IDLE_PATIENCE_S = 60.0


class Worker:
    def __init__(self, tracer: Tracer, settings: Settings) -> None:
        settings.require_kafka()
        self._tracer = tracer
        self._settings = settings
        self._stop = threading.Event()
        self._looped_at = time.monotonic()
        self._failing_since: float | None = None
        self._started = self._drained = self._leads = False
        self._share: Share | None = None

    def run(self, *, until_idle: bool = False) -> None:
        """Consumes until `stop`, or with `until_idle` until the group has drained the topic."""
        refolder = Refolder(self._tracer, lambda: self._share, self._stop)
        relay = Relay(self._tracer, self._settings, lambda: self._leads)
        try:
            with closing(Writers(self._tracer, self._settings.batch_size, refolder)) as writers:
                while not self._stop.is_set():
                    try:
                        self._tracer.require_schema()
                        with closing(Member(self._tracer, self._settings)) as member:
                            self._consume(member, writers, until_idle)
                    except (errors.KafkaError, OSError, UnavailableError) as error:
                        if not isinstance(error, UnavailableError) and is_refusal(error):
                            raise ConfigurationError(
                                f"Kafka refused this worker ({error!r}). Check its options, and "
                                "its ACLs on the topic and the group."
                            ) from error
                        self._wait_out(error, until_idle)
        finally:
            self._stop.set()
            refolder.close(finish=self._drained)
            relay.close(finish=self._drained)

    def stop(self) -> None:
        """Lets the batches in flight commit, then ends `run`."""
        self._stop.set()

    def is_alive(self) -> bool:
        """False if the loop is stuck. It stays true in an outage, which a restart cannot cure."""
        return time.monotonic() - self._looped_at < STALLED_S

    def is_ready(self) -> bool:
        recently = time.monotonic() - self._looped_at < 15 * CHECKPOINT_S
        return self._started and self._failing_since is None and recently

    def _consume(self, member: Member, writers: Writers, until_idle: bool) -> None:
        checked_at = 0.0
        while not self._stop.is_set() and not member.topic_was_replaced():
            try:
                quiet = not self._step(member, writers) and writers.are_empty
                if self._looped_at - checked_at > CHECKPOINT_S or (until_idle and quiet):
                    member.checkpoint(committed=writers.are_empty)
                    checked_at = self._looped_at
                    # Asking also shows whether a quiet broker is still there.
                    if quiet and member.topic_is_drained() and until_idle:
                        self._drained = True
                        self.stop()
                    self._recovered()
                if self._stop.is_set():
                    writers.finish()
            except RewoundError:
                logger.warning(
                    "The database is behind this worker. Reading again from its positions."
                )
                self._abandon(member, writers)
            except errors.OffsetOutOfRangeError, errors.LogTruncationError:
                self._abandon(member, writers)
            except UnavailableError as error:
                self._abandon(member, writers)
                self._wait_out(error, until_idle)
            except BaseException:
                self._abandon(member, writers)
                raise
        if not writers.are_empty:
            self._abandon(member, writers)

    def _step(self, member: Member, writers: Writers) -> int:
        self._looped_at = time.monotonic()
        # Polling while paused keeps our place in the group through an outage.
        polled = member.poll(writers)
        writers.advance()
        if member.must_seek.is_set():
            writers.finish()
            member.seek()
            logger.info("Reading partitions %s.", member.partitions)
        busy = writers.are_filling or polled > self._settings.batch_size / 10
        # One worker of the group publishes changes, so that they do not all race.
        self._leads = 0 in member.partitions
        self._share = None if busy else member.share()
        return polled

    def _abandon(self, member: Member, writers: Writers) -> None:
        self._leads, self._share = False, None
        member.pause()
        writers.abandon()

    def _recovered(self) -> None:
        if self._failing_since is not None:
            logger.info("Working again.")
        self._started, self._failing_since = True, None

    def _wait_out(self, error: Exception, until_idle: bool) -> None:
        self._looped_at = now = time.monotonic()
        in_database = isinstance(error, UnavailableError)
        cause = str(error) if in_database else f"Kafka at {self._settings.kafka} failed: {error!r}."
        metrics.FAILURES.labels("database" if in_database else "kafka").inc()
        self._failing_since = self._failing_since or now
        if until_idle and now - self._failing_since > UNTIL_IDLE_PATIENCE_S:
            raise UnavailableError(f"{cause} Gave up after {UNTIL_IDLE_PATIENCE_S:g} s.") from error
        logger.warning("%s Trying again; nothing is lost.", cause)
        self._stop.wait(RETRY_S)
