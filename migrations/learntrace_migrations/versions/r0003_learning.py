"""The first part of schema 3: the option chosen, and what is learnt across students."""

from contextlib import suppress

from alembic import op
from sqlalchemy import BigInteger, Column, Integer
from sqlalchemy.exc import NotSupportedError

from learntrace_migrations.column_types import Bytes, ExactText
from learntrace_migrations.steps import add_column, create_table

revision = "0003"
down_revision = "0002"

SUMS = (
    "answers score forecast record score_score score_forecast score_record "
    "forecast_forecast forecast_record record_record"
)
# PostgreSQL samples a column's values into pg_stats, where an erasure cannot reach them.
PERSONAL = {
    "responses": "student_id event_id context choice",
    "corrections": "student_id event_id",
    "student_states": "student_id state",
    "mastery": "student_id",
    "statements": "student_id statement_id",
    "rejects": "student_id message_key message reason",
}


def upgrade() -> None:
    add_column("learntrace_responses", Column("choice", ExactText()))
    add_column("learntrace_responses", Column("tally", Bytes))
    create_table(
        "learntrace_sums",
        Column("tenant", ExactText(64), primary_key=True),
        Column("subject", BigInteger, primary_key=True, autoincrement=False),
        Column("shard", Integer, primary_key=True, autoincrement=False),
        *(Column(name, BigInteger, nullable=False) for name in SUMS.split()),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE learntrace_sums SET (fillfactor = 50)")
        _forget_statistics()


def _forget_statistics() -> None:
    bind = op.get_bind()
    for table, columns in PERSONAL.items():
        for name in columns.split():
            op.execute(f"ALTER TABLE learntrace_{table} ALTER {name} SET STATISTICS 0")
            if (bind.dialect.server_version_info or ()) >= (18,):
                op.execute(
                    "SELECT pg_clear_attribute_stats("
                    f"current_schema(), 'learntrace_{table}', '{name}', false)"
                )
            elif name != "state":
                # This drops them too, and rewrites nothing. A view of the host's forbids it.
                kind = "bytea" if name.startswith("message") else 'text COLLATE "C"'
                with suppress(NotSupportedError), bind.begin_nested():
                    op.execute(f"ALTER TABLE learntrace_{table} ALTER {name} TYPE {kind}")
