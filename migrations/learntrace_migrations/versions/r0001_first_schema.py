"""The first schema."""

import secrets
from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Table
from sqlalchemy.types import TypeEngine

from learntrace_migrations.column_types import Bytes, ExactText, Instant
from learntrace_migrations.steps import create_index, create_table

revision = "0001"
down_revision = None

Type = TypeEngine[Any] | type[TypeEngine[Any]]
TENANT, ID, QUESTION_ID, TEXT = ExactText(64), ExactText(255), ExactText(512), ExactText()


class Nullable:
    def __init__(self, type_: Type) -> None:
        self.type = type_


def create(name: str, key: dict[str, Type], /, **others: Type | Nullable) -> Table:
    return create_table(
        f"learntrace_{name}",
        *(
            Column(part, type_, primary_key=True, autoincrement=False)
            for part, type_ in key.items()
        ),
        *(
            Column(column, type_.type)
            if isinstance(type_, Nullable)
            else Column(column, type_, nullable=False)
            for column, type_ in others.items()
        ),
    )


def upgrade() -> None:
    tenant: dict[str, Type] = {"tenant": TENANT}
    student = tenant | {"student_id": ID}
    partition: dict[str, Type] = {"topic_id": ID, "partition_id": Integer}
    schema = create("schema", {"version": Integer}, oldest_client=Integer, erasure_key=Bytes)
    create("tenants", tenant, model_id=Nullable(ID), tags_version=BigInteger)
    create(
        "responses",
        student | {"event_id": ID},
        question_id=QUESTION_ID,
        score=Double,
        occurred_at=Nullable(Instant),
        recorded_at=Instant,
        duration_s=Nullable(Double),
        hints=Nullable(Integer),
        context=Nullable(TEXT),
        predicted=Nullable(Double),
        model_id=ID,
        live=Boolean,
    )
    create(
        "corrections",
        student | {"event_id": ID},
        score=Nullable(Double),
        occurred_at=Nullable(Instant),
        recorded_at=Instant,
    )
    create(
        "student_states",
        student,
        version=BigInteger,
        model_id=ID,
        tags_version=BigInteger,
        state=Bytes,
    )
    create(
        "mastery",
        student | {"skill": ID},
        probability=Double,
        attempts=Integer,
        mastered=Boolean,
        last_practiced=Nullable(Instant),
    )
    create(
        "questions",
        tenant | {"question_id": QUESTION_ID},
        skills=TEXT,
        tags_version=BigInteger,
        retired=Boolean,
        text=Nullable(TEXT),
    )
    create("skills", tenant | {"skill": ID}, name=Nullable(TEXT), prerequisites=TEXT)
    create(
        "models",
        tenant | {"model_id": ID},
        summary=TEXT,
        activated_at=Instant,
        replaced=Nullable(ID),
    )
    create("model_parts", tenant | {"model_id": ID, "part": Integer}, content=Bytes)
    create("erasures", tenant | {"student_hash": ID}, cutoff=Instant)
    create(
        "statements",
        tenant | {"statement_id": ID},
        student_id=Nullable(ID),
        digest=Nullable(ID),
        voided=Boolean,
    )
    create_index("learntrace_statements_student", "learntrace_statements", "student_id")
    create(
        "positions",
        partition,
        topic=ID,
        next_offset=BigInteger,
        expired=BigInteger,
        newest_event_at=Nullable(Instant),
    )
    create(
        "rejects",
        partition | {"message_offset": BigInteger},
        message_key=Nullable(Bytes),
        message=Nullable(Bytes),
        reason=TEXT,
        sent_at=Instant,
        tenant=Nullable(TENANT),
        student_id=Nullable(ID),
    )
    create_index("learntrace_rejects_student", "learntrace_rejects", "student_id")
    if not op.get_bind().execute(schema.select()).first():
        op.bulk_insert(
            schema, [{"version": 1, "oldest_client": 1, "erasure_key": secrets.token_bytes(32)}]
        )

    if op.get_bind().dialect.name == "postgresql":
        # Free space on each page lets an update skip the index. States do not compress, and
        # are cheapest to rewrite in place.
        op.execute("ALTER TABLE learntrace_mastery SET (fillfactor = 70)")
        op.execute(
            "ALTER TABLE learntrace_student_states "
            "SET (fillfactor = 50, toast_tuple_target = 8160), ALTER state SET STORAGE EXTERNAL"
        )
