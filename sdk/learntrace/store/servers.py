"""What a transaction needs of PostgreSQL, whatever the driver."""

from datetime import datetime

from sqlalchemy import func, select, text

from learntrace.store.transaction import Mode, Transaction
from learntrace_migrations.column_types import Instant

# All access but a scan is by primary key. Statistics lag behind a table that is filling fast, and
# would have the planner scan it.
BY_INDEX = (
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; "
    "SET LOCAL enable_mergejoin = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off"
)
_WRITING = "learntrace, writing"
_END_FROZEN = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = :name "
    "AND datname = current_database() AND usename = current_user AND state = 'active' "
    "AND wait_event_type = 'Client' AND query_start < clock_timestamp() - interval '10 s'"
)


class PostgresTransaction(Transaction):
    """Its settings end with it, so a pooler may hand the connection to anyone next."""

    def begin(self, mode: Mode, schema: str | None = None) -> None:
        self.connection.begin()
        settings = [f'SET LOCAL search_path = "{schema}"'] if schema else []
        if mode is Mode.SNAPSHOT:
            settings.append("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        if mode is not Mode.SCAN:
            settings += [BY_INDEX, "SET LOCAL lock_timeout = '5s'"]
        if mode is Mode.WRITE:
            settings.append(f"SET LOCAL application_name = '{_WRITING}'")
        if settings:
            self._set("; ".join(settings))

    def expect_no_pause(self, seconds: int) -> None:
        self._set(f"SET LOCAL idle_in_transaction_session_timeout = '{seconds}s'")

    def end_frozen_writers(self) -> None:
        self.execute(_END_FROZEN, {"name": _WRITING})

    def now(self) -> datetime:
        return self.execute(select(func.clock_timestamp(type_=Instant))).scalar_one()

    def _set(self, settings: str) -> None:
        self.connection.exec_driver_sql(settings)
