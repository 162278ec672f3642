"""The option chosen, and what is learnt across students. Older clients leave both alone."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer

from learntrace_migrations.column_types import Bytes, ExactText

revision = "0003"
down_revision = "0002"

SUMS = (
    "answers score forecast record score_score score_forecast score_record "
    "forecast_forecast forecast_record record_record"
)


def upgrade() -> None:
    op.add_column("learntrace_responses", Column("choice", ExactText()))
    op.add_column("learntrace_responses", Column("tally", Bytes))
    op.create_table(
        "learntrace_sums",
        Column("tenant", ExactText(64), primary_key=True),
        Column("subject", BigInteger, primary_key=True, autoincrement=False),
        Column("shard", Integer, primary_key=True, autoincrement=False),
        *(Column(name, BigInteger, nullable=False) for name in SUMS.split()),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE learntrace_sums SET (fillfactor = 50)")
    op.execute("UPDATE learntrace_schema SET version = 3")
