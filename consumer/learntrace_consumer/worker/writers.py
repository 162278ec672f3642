"""Batches of different partitions in flight at once: one computes while another is written."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from learntrace.engine.tracer import Tracer
from learntrace_consumer.worker.batch import Batch
from learntrace_consumer.worker.refolder import Refolder

WRITERS = 2


class Writers:
    """Threads that commit batches. A partition keeps to one, whose next batch fills meanwhile."""

    def __init__(self, tracer: Tracer, batch_size: int, refolder: Refolder) -> None:
        self._tracer, self._batch_size, self._refolder = tracer, batch_size, refolder
        self._threads = ThreadPoolExecutor(WRITERS, "learntrace-apply")
        self._in_flight: dict[int, Future[None]] = {}
        self._filling: dict[int, Batch] = {}

    @property
    def are_filling(self) -> bool:
        return bool(self._filling)

    @property
    def are_empty(self) -> bool:
        return not (self._filling or self._in_flight)

    def batch_for(self, topic: str, topic_id: str, partition: int) -> Batch:
        return self._filling.setdefault(partition % WRITERS, Batch(topic, topic_id))

    def advance(self) -> None:
        """Starts a batch in each free writer."""
        # Many small polls cost more than they gain, so wait while each writer has its next batch.
        if self._filling.keys() == self._in_flight.keys():
            wait(self._in_flight.values(), return_when=FIRST_COMPLETED)
        for writer in range(WRITERS):
            batch, earlier = self._filling.get(writer), self._in_flight.get(writer)
            if earlier and (earlier.done() or (batch and batch.size >= self._batch_size)):
                self._in_flight.pop(writer).result()
            if batch and writer not in self._in_flight:
                self._in_flight[writer] = self._threads.submit(self._commit, batch)
                del self._filling[writer]

    def finish(self) -> None:
        """Returns once every message that was added has been committed."""
        while not self.are_empty:
            wait(self._in_flight.values(), return_when=FIRST_COMPLETED)
            self.advance()

    def abandon(self) -> None:
        """Lets what is in flight commit or fail, and drops the rest."""
        wait(self._in_flight.values())
        self._in_flight.clear()
        self._filling.clear()

    def close(self) -> None:
        self._threads.shutdown()

    def _commit(self, batch: Batch) -> None:
        self._refolder.defer(batch.commit(self._tracer).deferred)
