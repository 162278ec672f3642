"""The tables. docs/reference/database.md describes them for people who query them."""

from functools import partial
from itertools import combinations_with_replacement

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    column,
    table,
)

from learntrace.types.fields import MAX_ID_LENGTH, MAX_QUESTION_ID_LENGTH, MAX_TENANT_LENGTH
from learntrace_migrations.column_types import Bytes, ExactText, Instant

# An index that starts as the primary key does must be partial. For a tenant that its statistics
# lack, PostgreSQL would take it for every key, and pass over all the tenant's rows each time.
# Only the revisions give the conditions, as naming a dialect here would load it.
metadata = MetaData()

_key = partial(Column, primary_key=True, autoincrement=False)
_required = partial(Column, nullable=False)
_TENANT = ExactText(MAX_TENANT_LENGTH)
_ID = ExactText(MAX_ID_LENGTH)
_QUESTION_ID = ExactText(MAX_QUESTION_ID_LENGTH)

schema = Table(
    "learntrace_schema",
    metadata,
    _key("version", Integer),
    _required("oldest_client", Integer),
    _required("erasure_key", Bytes),
)

tenants = Table(
    "learntrace_tenants",
    metadata,
    _key("tenant", _TENANT),
    Column("model_id", _ID),  # null: the starter
    _required("tags_version", BigInteger),  # rises whenever a question's answers fold anew
    Column("renamed", ExactText()),  # a JSON object, from skills' old names to their present ones
    Column("merged_at", Instant),  # when two of its students were last merged
    Column("deleted_at", Instant),
    Column("catalog_stamp", BigInteger),  # drawn anew when questions are registered or changed
)

responses = Table(
    "learntrace_responses",
    metadata,
    _key("tenant", _TENANT),
    _key("student_id", _ID),
    _key("event_id", _ID),
    _required("question_id", _QUESTION_ID),
    _required("score", Double),
    Column("occurred_at", Instant),
    _required("recorded_at", Instant),
    Column("duration_s", Double),
    Column("hints", Integer),
    Column("context", ExactText()),
    Column("predicted", Double),  # null if the response was retracted before it arrived
    _required("model_id", _ID),
    _required("live", Boolean),
    Column("choice", ExactText()),
    Column("tally", Bytes),  # what it adds to the sums; see tutoring/calibration.py
    Column("merged_from", _ID),  # the student id that it was recorded under, if another
    Column("course", _ID),
)

_TERMS = ("score", "forecast", "record")
sums = Table(
    "learntrace_sums",
    metadata,
    _key("tenant", _TENANT),
    _key("subject", BigInteger),
    _key("shard", Integer),
    *(_required(name, BigInteger) for name in ("answers", *_TERMS)),
    *(_required("_".join(pair), BigInteger) for pair in combinations_with_replacement(_TERMS, 2)),
)

corrections = Table(
    "learntrace_corrections",
    metadata,
    _key("tenant", _TENANT),
    _key("student_id", _ID),
    _key("event_id", _ID),
    Column("score", Double),  # null: retracted
    Column("occurred_at", Instant),
    _required("recorded_at", Instant),
)

student_states = Table(
    "learntrace_student_states",
    metadata,
    _key("tenant", _TENANT),
    _key("student_id", _ID),
    _required("version", BigInteger),
    _required("model_id", _ID),  # and the state's format, after a slash
    _required("tags_version", BigInteger),
    _required("state", Bytes),
)

# A long log's state as it was at a few recent points, from which a refold can start.
checkpoints = Table(
    "learntrace_checkpoints",
    metadata,
    _key("tenant", _TENANT),
    _key("student_id", _ID),
    _key("slot", Integer),
    _required("state", Bytes),
)

mastery = Table(
    "learntrace_mastery",
    metadata,
    _key("tenant", _TENANT),
    _key("student_id", _ID),
    _key("skill", _ID),
    _required("probability", Double),
    _required("attempts", Integer),
    _required("mastered", Boolean),
    Column("last_practiced", Instant),
    # The next four are null only in rows that a client of schema 1 wrote.
    Column("low", Double),
    Column("high", Double),
    Column("evidence", Double),
    Column("progress", Double),
    Column("first_mastered_at", Instant),
    Column("review_at", Instant),
    Index("learntrace_mastery_review", "tenant", "review_at"),  # partial: not null
)

questions = Table(
    "learntrace_questions",
    metadata,
    _key("tenant", _TENANT),
    _key("question_id", _QUESTION_ID),
    _required("skills", ExactText()),  # a sorted JSON array
    _required("tags_version", BigInteger),  # the tenant's, when that last happened to this one
    _required("retired", Boolean),
    Column("text", ExactText()),
    Column("options", Integer),
    Column("cause", _ID),  # of that change
    # From `regrade_question`. Answers are marked by these, unless regraded singly since.
    Column("answer_key", _ID),
    Column("void", Boolean),
    Column("keyed_at", Instant),
    Column("registered", Boolean),  # whether its skills were; null: whether it has any
    Column("choices", ExactText()),  # a JSON object, from each option's id to its text
    Column("same_as", _QUESTION_ID),  # the question that this id stands for
    Column("lineage", _ID),  # what a sender's versions of one question share
    Index("learntrace_questions_changed", "tenant", "tags_version"),  # partial: above 0
)

skills = Table(
    "learntrace_skills",
    metadata,
    _key("tenant", _TENANT),
    _key("skill", _ID),
    Column("name", ExactText()),
    _required("prerequisites", ExactText()),  # a sorted JSON array
)

models = Table(
    "learntrace_models",
    metadata,
    _key("tenant", _TENANT),
    _key("model_id", _ID),
    _required("summary", ExactText()),  # the manifest, without its vocabulary
    _required("activated_at", Instant),
    Column("replaced", _ID),  # what a rollback returns to; null: the starter
)

model_parts = Table(
    "learntrace_model_parts",
    metadata,
    _key("tenant", _TENANT),
    _key("model_id", _ID),
    _key("part", Integer),
    _required("content", Bytes),
)

erasures = Table(
    "learntrace_erasures",
    metadata,
    _key("tenant", _TENANT),
    _key("student_hash", _ID),
    _required("cutoff", Instant),
)

# A voiding xAPI statement names its target but not the student. The two meet here.
statements = Table(
    "learntrace_statements",
    metadata,
    _key("tenant", _TENANT),
    _key("statement_id", _ID),
    Column("student_id", _ID),
    Column("digest", _ID),  # of the statement's content
    _required("voided", Boolean),
    Index("learntrace_statements_student", "student_id"),
)

positions = Table(
    "learntrace_positions",
    metadata,
    _key("topic_id", _ID),
    _key("partition_id", Integer),
    _required("topic", _ID),
    _required("next_offset", BigInteger),
    _required("expired", BigInteger),  # messages that Kafka deleted before they were read
    Column("newest_event_at", Instant),
)

rejects = Table(
    "learntrace_rejects",
    metadata,
    _key("topic_id", _ID),
    _key("partition_id", Integer),
    _key("message_offset", BigInteger),
    Column("message_key", Bytes),
    Column("message", Bytes),
    _required("reason", ExactText()),
    _required("sent_at", Instant),
    Column("tenant", _TENANT),
    Column("student_id", _ID),
    Index("learntrace_rejects_student", "student_id"),
)

# Each skill's status as it was last announced, and by which change.
announced = Table(
    "learntrace_announced",
    metadata,
    _key("tenant", _TENANT),
    _key("student_id", _ID),
    _key("skill", _ID),
    _required("status", Integer),
    _required("change_id", _ID),
)

changes = Table(
    "learntrace_changes",
    metadata,
    _key("serial", BigInteger),  # rises in the order of commits
    _required("tenant", _TENANT),
    _required("change_id", _ID),
    _required("kind", _ID),
    _required("student_id", _ID),
    _required("skill", _ID),
    _required("changed_at", Instant),
    _required("cause", _ID),
    Index("learntrace_changes_tenant", "tenant", "serial"),
    Index("learntrace_changes_student", "student_id"),
)

# Serials of changes: the latest, the latest published, and each tenant's latest to have expired.
serials = Table(
    "learntrace_serials",
    metadata,
    _key("name", _TENANT),
    _key("tenant", _TENANT),
    _required("serial", BigInteger),
)

merges = Table(
    "learntrace_merges",
    metadata,
    _key("tenant", _TENANT),
    _key("student_id", _ID),
    _required("merged_into", _ID),
    _required("merged_at", Instant),
    Index("learntrace_merges_into", "merged_into", "tenant"),
)

# The repairs that have been applied, and the edits that went straight to the database.
journal = Table(
    "learntrace_journal",
    metadata,
    _key("tenant", _TENANT),
    _key("event_id", _ID),
    _required("kind", _ID),
    _required("recorded_at", Instant),
    _required("missing", Boolean),  # Kafka tells of the edit, and this database never had it
)

# Who has answered in which course.
enrolments = Table(
    "learntrace_enrolments",
    metadata,
    _key("tenant", _TENANT),
    _key("student_id", _ID),
    _key("course", _ID),
    Index("learntrace_enrolments_course", "course", "tenant"),
)

# What live senders have sent in each hour.
arrivals = Table(
    "learntrace_arrivals",
    metadata,
    _key("tenant", _TENANT),
    _key("hour", Instant),
    _key("sender", _ID),
    _key("outcome", _ID),
    _required("records", BigInteger),
)

# What LTI keeps: the tool's key, its platforms, used launches, and gradebooks that are turned on.
lti = Table(
    "learntrace_lti",
    metadata,
    _key("kind", _TENANT),
    _key("name", _ID),
    Column("tenant", _TENANT),
    _required("content", ExactText()),
    Column("expires_at", Instant),
)

# A view: the responses that count, each with the score that it counts for.
answers = table(
    "learntrace_view_answers",
    *(
        column(one.name, one.type)
        for one in responses.c
        if one.name not in ("tally", "merged_from")
    ),
    column("recorded_score", Double),
    column("skills", ExactText()),
)
