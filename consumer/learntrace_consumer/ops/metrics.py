"""Every metric of the worker, and the endpoints that show them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import Counter, Gauge, Histogram, MetricsHandler

from learntrace.types.errors import ConfigurationError

EVENTS = Counter("learntrace_events", "Messages read, by what became of them.", ["outcome"])
EXPIRED = Counter("learntrace_expired_messages", "Messages that Kafka deleted before we read them.")
FAILURES = Counter("learntrace_failures", "Failures that the worker waited out.", ["store"])
TOPICS_REPLACED = Counter(
    "learntrace_topics_replaced", "Times the topic was deleted and made anew."
)
CHANGES = Counter("learntrace_changes_published", "Changes published to their topic.")
REFOLDS = Counter("learntrace_refolds", "Stale states refolded in idle time.")
BATCH_SECONDS = Histogram("learntrace_batch_seconds", "Time to apply and commit a batch.")
LAG = Gauge("learntrace_lag_messages", "Messages not yet applied, in this worker's partitions.")
PARTITIONS = Gauge("learntrace_partitions", "Partitions that this worker has.")
NEWEST_EVENT = Gauge(
    "learntrace_newest_event_timestamp_seconds", "When the last event applied was recorded."
)
CHECKPOINT = Gauge(
    "learntrace_checkpoint_timestamp_seconds", "When the lag was last measured. An outage stops it."
)
# A series must exist at zero for an alert to see its first rise.
for _outcome in ("stored", "duplicate", "conflict", "erased", "rejected"):
    EVENTS.labels(_outcome)
for _store in ("database", "kafka"):
    FAILURES.labels(_store)


@contextmanager
def serving(host: str, port: int, checks: dict[str, Callable[[], bool]]) -> Iterator[None]:
    """Serves /metrics, and each check at its path."""

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
            elif path in checks:
                self.send_response(
                    HTTPStatus.OK if checks[path]() else HTTPStatus.SERVICE_UNAVAILABLE
                )
                self.end_headers()
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise ConfigurationError(
            f"Cannot serve metrics on {host}:{port}: {error.strerror}. Choose another port."
        ) from error
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
