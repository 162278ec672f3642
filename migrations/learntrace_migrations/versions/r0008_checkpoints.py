"""The last part of schema 3: what keeps refolds and lessons from reading everything."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer

from learntrace_migrations.column_types import Bytes, ExactText
from learntrace_migrations.steps import add_column, create_index, create_table

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    create_table(
        "learntrace_checkpoints",
        Column("tenant", ExactText(64), primary_key=True),
        Column("student_id", ExactText(255), primary_key=True),
        Column("slot", Integer, primary_key=True, autoincrement=False),
        Column("state", Bytes, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        for column in ("student_id", "state"):
            op.execute(f"ALTER TABLE learntrace_checkpoints ALTER {column} SET STATISTICS 0")
    add_column("learntrace_tenants", Column("catalog_stamp", BigInteger))
    create_index(
        "learntrace_questions_changed",
        "learntrace_questions",
        *("tenant", "tags_version"),
        where="tags_version > 0",
    )
    op.execute("UPDATE learntrace_schema SET version = 3")
