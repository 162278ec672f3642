"""Alembic runs this with the connection that `upgrade` was given."""

from alembic import context

from learntrace.store.tables import metadata
from learntrace_migrations import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
)
with context.begin_transaction():
    context.run_migrations()
