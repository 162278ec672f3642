"""A part of schema 3: views for analysts. Their columns are never changed."""

from alembic import op

from learntrace_migrations.column_types import ExactText
from learntrace_migrations.steps import create_view

revision = "0006"
down_revision = "0005"

ANSWERS = """
SELECT * FROM (
    SELECT r.tenant, r.student_id, r.event_id, q.question_id, q.skills,
        CASE
            WHEN c.event_id IS NOT NULL AND (c.score IS NULL OR q.keyed_at IS NULL
                OR c.recorded_at > q.keyed_at) THEN c.score
            WHEN q.void THEN NULL
            WHEN r.choice = q.answer_key THEN 1
            WHEN r.choice <> q.answer_key THEN 0
            ELSE coalesce(c.score, r.score)
        END AS score,
        r.score AS recorded_score, r.choice, r.occurred_at, r.recorded_at, r.duration_s, r.hints,
        r.course, r.context, r.predicted, r.model_id, r.live
    FROM learntrace_responses r
    JOIN learntrace_questions named ON named.tenant = r.tenant AND named.question_id = r.question_id
    JOIN learntrace_questions q
        ON q.tenant = r.tenant AND q.question_id = coalesce(named.same_as, named.question_id)
    LEFT JOIN learntrace_corrections c
        ON c.tenant = r.tenant AND c.student_id = r.student_id AND c.event_id = r.event_id
) marked WHERE score IS NOT NULL
"""
MASTERY = """
SELECT m.tenant, m.student_id, m.skill,
    m.mastered AND (m.review_at IS NULL OR m.review_at > {now}) AS mastered,
    coalesce(a.status, 0) = 2 AS stuck, m.probability, m.low, m.high, m.progress, m.evidence,
    m.attempts, m.last_practiced, m.first_mastered_at, m.review_at
FROM learntrace_mastery m
LEFT JOIN learntrace_announced a
    ON a.tenant = m.tenant AND a.student_id = m.student_id AND a.skill = m.skill
"""
QUESTIONS = """
SELECT tenant, question_id, text, options, retired, answer_key, coalesce(void, false) AS void
FROM learntrace_questions WHERE same_as IS NULL
"""
SKILLS = """
SELECT used.tenant, used.skill, coalesce(s.name, used.skill) AS name,
    coalesce(s.prerequisites, '[]') AS prerequisites
FROM (
    SELECT tenant, skill FROM learntrace_view_question_skills
    UNION SELECT tenant, skill FROM learntrace_skills
) used
LEFT JOIN learntrace_skills s ON s.tenant = used.tenant AND s.skill = used.skill
"""


def upgrade() -> None:
    dialect = op.get_bind().dialect
    exact = ExactText(255).compile(dialect)
    now, tags = {
        "postgresql": ("now()", "jsonb_array_elements_text(q.skills::jsonb) tag (value)"),
        "sqlite": ("strftime('%Y-%m-%d %H:%M:%f', 'now')", "json_each(q.skills) tag"),
    }.get(
        dialect.name,
        ("UTC_TIMESTAMP(6)", f"JSON_TABLE(q.skills, '$[*]' COLUMNS (value {exact} PATH '$')) tag"),
    )
    create_view("learntrace_view_answers", ANSWERS)
    create_view("learntrace_view_mastery", MASTERY.format(now=now))
    create_view("learntrace_view_questions", QUESTIONS)
    create_view(
        "learntrace_view_question_skills",
        f"SELECT q.tenant, q.question_id, tag.value AS skill FROM learntrace_questions q, {tags} "
        "WHERE q.same_as IS NULL",
    )
    create_view("learntrace_view_skills", SKILLS)
