"""Clients for your own tests: the real engine, on a database in memory."""

import os
from pathlib import Path

from learntrace.client.base import checked_rule, checked_tenant
from learntrace.client.stores import Stores
from learntrace.client.synchronous import Client
from learntrace.engine.tracer import Tracer
from learntrace.model.bundle import read_bundle_file
from learntrace.tutoring.verdict import MasteryRule
from learntrace.types.fields import IdLike
from learntrace.types.settings import Settings


def connect(
    *,
    tenant: IdLike = "default",
    mastery_rule: MasteryRule | None = None,
    bundle: str | os.PathLike[str] | None = None,
) -> Client:
    """A new, empty client. It reads no LEARNTRACE_* variable, so it cannot reach production.

    `bundle` is a model's file, to use instead of the starter. For asyncio, wrap the client in
    `learntrace.AsyncClient`.
    """
    tenant, rule = checked_tenant(tenant), checked_rule(mastery_rule, MasteryRule, "mastery_rule")
    settings = Settings.model_construct()  # the defaults alone
    tracer = Tracer.open("sqlite://", settings)
    if bundle is not None:
        tracer.models.activate(tenant, read_bundle_file(Path(bundle)))
    return Client(Stores(tracer, settings), tenant, rule)
