"""The option chosen, and what is learnt across students. Older clients leave both alone."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer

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
    op.execute("UPDATE learntrace_schema SET version = 3")


def _forget_statistics() -> None:
    kinds = {"state": "bytea", "message_key": "bytea", "message": "bytea"}
    for table, columns in PERSONAL.items():
        # Setting a column's type drops its statistics. To the same type, it rewrites nothing.
        steps = (
            f"""ALTER {name} TYPE {kinds.get(name, 'text COLLATE "C"')}, """
            f"ALTER {name} SET STATISTICS 0"
            for name in columns.split()
        )
        op.execute(f"ALTER TABLE learntrace_{table} {', '.join(steps)}")
    op.execute("ALTER TABLE learntrace_student_states ALTER state SET STORAGE EXTERNAL")
