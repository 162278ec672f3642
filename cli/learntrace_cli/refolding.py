"""What follows a change of model."""

from contextlib import closing

from learntrace.client.stores import Stores
from learntrace.engine.refold import refold_stale
from learntrace.engine.tracer import Tracer
from learntrace.types.settings import Settings
from learntrace_cli.options import err


def after_change_of_model(tracer: Tracer, tenant: str) -> None:
    """Until a worker or this refolds, every read would fold the student's whole log in memory."""
    settings = Settings.load(kafka_timeout_s=15)
    if settings.kafka:
        with closing(Stores(tracer, settings)) as stores:
            stores.note_edit(tenant, "model_edit")
    else:
        with err.status("Refolding"):
            sum(refold_stale(tracer, tenant))
