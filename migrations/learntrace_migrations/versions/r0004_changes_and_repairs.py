"""A part of schema 3: changes, and what repairs leave behind."""

from functools import partial

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer

from learntrace_migrations.column_types import ExactText, Instant
from learntrace_migrations.steps import add_column, create_index, create_table

revision = "0004"
down_revision = "0003"

TENANT, ID = ExactText(64), ExactText(255)
key = partial(Column, primary_key=True, autoincrement=False)
required = partial(Column, nullable=False)


def upgrade() -> None:
    add_column("learntrace_tenants", Column("renamed", ExactText()))
    add_column("learntrace_tenants", Column("merged_at", Instant))
    add_column("learntrace_tenants", Column("deleted_at", Instant))
    add_column("learntrace_responses", Column("merged_from", ID))
    add_column("learntrace_questions", Column("cause", ID))
    add_column("learntrace_questions", Column("answer_key", ID))
    add_column("learntrace_questions", Column("void", Boolean))
    add_column("learntrace_questions", Column("keyed_at", Instant))
    create_index(
        "learntrace_mastery_review",
        "learntrace_mastery",
        *("tenant", "review_at"),
        where="review_at IS NOT NULL",
    )
    create_table(
        "learntrace_announced",
        *(key("tenant", TENANT), key("student_id", ID), key("skill", ID)),
        *(required("status", Integer), required("change_id", ID)),
    )
    create_table(
        "learntrace_changes",
        *(key("serial", BigInteger), required("tenant", TENANT)),
        *(required(name, ID) for name in ("change_id", "kind", "student_id", "skill")),
        *(required("changed_at", Instant), required("cause", ID)),
    )
    create_index("learntrace_changes_tenant", "learntrace_changes", "tenant", "serial")
    create_index("learntrace_changes_student", "learntrace_changes", "student_id")
    create_table(
        "learntrace_serials",
        *(key("name", TENANT), key("tenant", TENANT), required("serial", BigInteger)),
    )
    create_table(
        "learntrace_merges",
        *(key("tenant", TENANT), key("student_id", ID)),
        *(required("merged_into", ID), required("merged_at", Instant)),
    )
    create_index("learntrace_merges_into", "learntrace_merges", "merged_into", "tenant")
    create_table(
        "learntrace_journal",
        *(key("tenant", TENANT), key("event_id", ID), required("kind", ID)),
        *(required("recorded_at", Instant), required("missing", Boolean)),
    )
    if op.get_bind().dialect.name == "postgresql":
        for table, personal in {
            "responses": ["merged_from"],
            "announced": ["student_id"],
            "changes": ["student_id"],
            "merges": ["student_id", "merged_into"],
        }.items():
            for column in personal:
                op.execute(f"ALTER TABLE learntrace_{table} ALTER {column} SET STATISTICS 0")
