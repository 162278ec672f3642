"""What follows a change of model."""

from learntrace.engine.refold import refold_stale
from learntrace.engine.tracer import Tracer
from learntrace.types.settings import Settings
from learntrace_cli.options import err


def refold_unless_a_worker_will(tracer: Tracer, tenant: str) -> None:
    """Until then, every read would fold the student's whole log in memory."""
    if not Settings.load().kafka:
        with err.status("Refolding"):
            sum(refold_stale(tracer, tenant))
