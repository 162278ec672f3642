"""A student answers the questions that learntrace picks, and sees their mastery move."""

from typing import Any
from uuid import UUID, uuid5

from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from lms import badges, course
from lms.models import Attempt, Student
from lms.sign_in import for_students
from lms.tracing import sdk, trace


@never_cache
@for_students
def learn(request: HttpRequest, student: Student) -> HttpResponse:
    page = _progress(student)
    recommendation = sdk.next_question(student.id)
    page |= {
        "recommendation": recommendation,
        "question": course.QUESTIONS.get(recommendation.question_id),
        "turn": student.attempts.count(),
    }
    return render(request, "learn.html", page)


@never_cache
@for_students
def answer(request: HttpRequest, student: Student, turn: int) -> HttpResponse:
    # Each turn has one id, so a double click or a second tab finds the first answer, and adds none.
    attempt_id = uuid5(student.id, str(turn))
    if request.method != "POST":
        attempt = get_object_or_404(Attempt, id=attempt_id)
        return render(request, "feedback.html", _progress(student) | {"attempt": attempt})
    question, choice = (
        course.QUESTIONS.get(request.POST.get("question")),
        request.POST.get("choice"),
    )
    if not question or choice not in question.choices or turn > student.attempts.count():
        return HttpResponseBadRequest("That is not one of the question's choices.")
    _keep(attempt_id, student, question.id, choice)
    # Feedback has a page of its own, so that a second click lands on no new question.
    return redirect("answer", turn)


@transaction.atomic
def _keep(attempt_id: UUID, student: Student, question_id: str, choice: str) -> None:
    given = {"student": student, "question_id": question_id, "choice": choice}
    Attempt.objects.get_or_create(id=attempt_id, defaults=given)
    # An attempt that is rolled back must never reach learntrace.
    transaction.on_commit(lambda: trace(student.attempts.all()), robust=True)


def _progress(student: Student) -> dict[str, Any]:
    trace(student.attempts.all())  # any that an outage left behind
    badges.award()
    mastery = sdk.mastery(student.id)
    return {
        "student": student,
        "bars": [(skill, mastery.get(skill.skill)) for skill in course.SKILLS],
        "badges": [course.SKILL_NAMES[badge.skill] for badge in student.badges.order_by("id")],
    }
