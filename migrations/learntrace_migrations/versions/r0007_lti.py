"""A part of schema 3: what LTI keeps."""

from sqlalchemy import Column

from learntrace_migrations.column_types import ExactText, Instant
from learntrace_migrations.steps import create_table

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    create_table(
        "learntrace_lti",
        Column("kind", ExactText(64), primary_key=True),
        Column("name", ExactText(255), primary_key=True),
        Column("tenant", ExactText(64)),
        Column("content", ExactText(), nullable=False),
        Column("expires_at", Instant),
    )
