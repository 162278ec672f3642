"""The LMS's one client, and all that it writes to learntrace."""

import os

from django.conf import settings
from django.db.models import QuerySet

import learntrace
from lms import course
from lms.models import Attempt

# With LEARNTRACE_KAFKA and LEARNTRACE_DATABASE_URL set, this same client goes through Kafka.
_embedded = not (os.environ.get("LEARNTRACE_DATABASE_URL") or os.environ.get("LEARNTRACE_KAFKA"))
sdk = learntrace.connect(
    settings.DATA / "learntrace.db" if _embedded else None, tenant="example-lms"
)


def register_course() -> None:
    sdk.register_skills(course.SKILLS)
    sdk.register_questions(
        learntrace.Question(
            question.id, question.skills, text=question.text, options=len(question.choices)
        )
        for question in course.QUESTIONS.values()
    )


def trace(attempts: QuerySet[Attempt]) -> None:
    """Records the committed attempts that learntrace may not have yet.

    An attempt's id is its event's id, so sending one again after a crash or an outage is harmless.
    """
    pending = list(attempts.filter(traced=False))
    if not pending:
        return
    responses = [
        learntrace.Response(
            attempt.student_id,
            attempt.question_id,
            correct=attempt.correct,
            choice=attempt.choice,
            occurred_at=attempt.answered_at,
            event_id=attempt.id,
        )
        for attempt in pending
    ]
    # Another web worker may serve the next page, so wait until every process can see the answer.
    sdk.record_responses(responses, wait=True)
    Attempt.objects.filter(id__in=[attempt.id for attempt in pending]).update(traced=True)
