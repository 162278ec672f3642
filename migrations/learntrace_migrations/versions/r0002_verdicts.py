"""What a verdict rests on, and when it lapses. Clients of schema 1 leave these columns alone."""

from alembic import op
from sqlalchemy import Column, Double, Integer

from learntrace_migrations.column_types import Instant
from learntrace_migrations.steps import add_column

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    add_column("learntrace_questions", Column("options", Integer))
    for name in ("low", "high", "evidence", "progress"):
        add_column("learntrace_mastery", Column(name, Double))
    for name in ("first_mastered_at", "review_at"):
        add_column("learntrace_mastery", Column(name, Instant))
    op.execute("UPDATE learntrace_schema SET version = 2")
