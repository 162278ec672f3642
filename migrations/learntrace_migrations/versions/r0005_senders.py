"""A part of schema 3: what senders say of questions and courses, and their ids' new forms."""

import json
import re
from collections import defaultdict
from datetime import UTC, datetime
from functools import partial

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, bindparam, text

from learntrace_migrations.column_types import ExactText, Instant
from learntrace_migrations.steps import add_column, create_index, create_table

revision = "0005"
down_revision = "0004"

TENANT, ID = ExactText(64), ExactText(255)
key = partial(Column, primary_key=True, autoincrement=False)


def upgrade() -> None:
    add_column("learntrace_questions", Column("registered", Boolean))
    add_column("learntrace_questions", Column("choices", ExactText()))
    add_column("learntrace_questions", Column("same_as", ExactText(512)))
    add_column("learntrace_questions", Column("lineage", ID))
    add_column("learntrace_responses", Column("course", ID))
    create_table(
        "learntrace_enrolments", key("tenant", TENANT), key("student_id", ID), key("course", ID)
    )
    create_index("learntrace_enrolments_course", "learntrace_enrolments", "course", "tenant")
    create_table(
        "learntrace_arrivals",
        *(key("tenant", TENANT), key("hour", Instant), key("sender", ID), key("outcome", ID)),
        Column("records", BigInteger, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE learntrace_enrolments ALTER student_id SET STATISTICS 0")
    _join_moodle_questions()
    _forward_addresses()


def _join_moodle_questions() -> None:
    """Their ids have lost the quiz. The new id stands for a stored one, which models may know."""
    run, groups = op.get_bind().execute, defaultdict(list)
    found = run(
        text(
            "SELECT tenant, question_id, skills FROM learntrace_questions WHERE same_as IS NULL "
            "AND question_id LIKE '%/question/question.php?%' ORDER BY question_id"
        )
    )
    for tenant, old, skills in found.all():
        groups[tenant, re.sub(r"cmid=\d+&", "", old)].append((old, json.loads(skills)))
    for (tenant, new), rows in groups.items():
        kept = rows[0][0]
        if new == kept:
            continue
        skills = sorted({skill for _, own in rows for skill in own})[:16]
        if new not in dict(rows):
            run(
                text(
                    "INSERT INTO learntrace_questions (tenant, question_id, skills, tags_version, "
                    "retired, same_as) VALUES (:tenant, :new, '[]', 0, false, :kept)"
                ),
                {"tenant": tenant, "new": new, "kept": kept},
            )
        run(
            text(
                "UPDATE learntrace_questions SET skills = :skills, same_as = :same_as "
                "WHERE tenant = :tenant AND question_id = :old"
            ),
            [
                {
                    "tenant": tenant,
                    "old": old,
                    "skills": json.dumps(skills, ensure_ascii=False),
                    "same_as": None if old == kept else kept,
                }
                for old, _ in rows
            ],
        )


def _forward_addresses() -> None:
    """An address's domain is now read in small letters. That id is sent on to the stored one."""
    run, stored = op.get_bind().execute, defaultdict(set)
    query = (
        "SELECT DISTINCT tenant, student_id FROM learntrace_statements WHERE student_id LIKE '%@%'"
    )
    for tenant, student in run(text(query)).all():
        name, _, domain = student.rpartition("@")
        if "|" not in student:
            stored[tenant, f"{name}@{domain.lower()}"].add(student)
    now = bindparam("now", datetime.now(UTC), Instant)
    for (tenant, new), spellings in stored.items():
        values = {"tenant": tenant, "new": new, "old": min(spellings)}
        used = (
            "SELECT 1 FROM learntrace_student_states WHERE tenant = :tenant AND student_id = :new"
        )
        if new not in spellings and not run(text(used), values).first():
            merge = "INSERT INTO learntrace_merges VALUES (:tenant, :new, :old, :now)"
            note = "UPDATE learntrace_tenants SET merged_at = :now WHERE tenant = :tenant"
            for statement in (merge, note):
                run(text(statement).bindparams(now), values)
