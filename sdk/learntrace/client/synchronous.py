"""The client, put together from its parts, and `connect`."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, Self

from learntrace.client.base import checked_rule, checked_tenant
from learntrace.client.health import Health
from learntrace.client.intake import Intake
from learntrace.client.listening import Listening
from learntrace.client.privacy import Privacy
from learntrace.client.reading import Reading
from learntrace.client.repairing import Repairing
from learntrace.client.stores import Stores
from learntrace.client.tutoring import Tutoring
from learntrace.engine.tracer import Tracer
from learntrace.store.database import DatabaseLike, open_database
from learntrace.tutoring.verdict import MasteryRule
from learntrace.types.errors import UnavailableError
from learntrace.types.fields import IdLike
from learntrace.types.settings import Settings

logger = logging.getLogger("learntrace")


class Client(
    Intake,
    Tutoring,
    Reading,
    Listening,
    Health,
    Privacy,
    Repairing,
    AbstractContextManager["Client"],
):
    """Make one with `learntrace.connect` and keep it. It is safe across threads and forks."""

    def for_tenant(self, tenant: IdLike) -> Self:
        """A client for another tenant, on the same connections."""
        return type(self)(self._stores, checked_tenant(tenant), self.mastery_rule)

    def close(self) -> None:
        """Closes the connections, for every tenant's client. Recorded events are already safe."""
        self._stores.close()

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(
    database: DatabaseLike | None = None,
    *,
    kafka: str | None = None,
    tenant: IdLike = "default",
    kafka_options: Mapping[str, Any] | None = None,
    mastery_rule: MasteryRule | None = None,
    **settings: Any,
) -> Client:
    """Opens a client. With no settings it is embedded, on `learntrace.db` in this folder.

    `database` is a URL, the `Path` of an SQLite file, or the host's SQLAlchemy engine. `kafka`
    names bootstrap servers; `""` turns Kafka off whatever the environment says. `kafka_options` go
    to kafka-python. docs/reference/settings.md lists the other settings.
    """
    tenant = checked_tenant(tenant)
    rule = checked_rule(mastery_rule, MasteryRule, "mastery_rule")
    loaded = Settings.load(kafka=kafka, kafka_options=kafka_options, **settings)
    stores = Stores(Tracer(open_database(database, loaded)), loaded)
    try:
        stores.bounded(stores.tracer.require_schema)
    except BaseException as error:
        # A host must be able to start during an outage of the database server.
        if not isinstance(error, UnavailableError) or stores.tracer.database.is_sqlite:
            stores.close()
            raise
        logger.warning("%s Each call will try it again.", error)
    return Client(stores, tenant, rule)
