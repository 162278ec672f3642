"""A student answers the questions that learntrace picks, and sees their mastery move."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID, uuid4

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from lms import badges, course
from lms.models import Attempt, Student
from lms.tracing import sdk, trace


class NameForm(forms.Form):
    name = forms.CharField(max_length=40)


class AnswerForm(forms.Form):
    attempt = forms.UUIDField()
    question = forms.ChoiceField(choices=[(id_, id_) for id_ in course.QUESTIONS])
    choice = forms.CharField()


def welcome(request: HttpRequest) -> HttpResponse:
    form = NameForm(request.POST or None)
    if form.is_valid():
        student, _ = Student.objects.get_or_create(name=form.cleaned_data["name"])
        return redirect("learn", student.id)
    return render(request, "welcome.html", {"form": form})


@never_cache
def learn(request: HttpRequest, student_id: UUID) -> HttpResponse:
    student = get_object_or_404(Student, id=student_id)
    trace(student.attempts.all())  # any that an outage left behind
    badges.award()
    recommendation = sdk.next_question(student.id)
    page = {
        "student": student,
        "recommendation": recommendation,
        "question": course.QUESTIONS.get(recommendation.question_id),
        "badges": [course.SKILL_NAMES[badge.skill] for badge in student.badges.order_by("id")],
        "attempt_id": uuid4(),
        "last": student.attempts.order_by("answered_at").last(),
        "bars": list(_bars(student, recommendation.skills if recommendation.question_id else ())),
    }
    return render(request, "learn.html", page)


@require_POST
@transaction.atomic
def answer(request: HttpRequest, student_id: UUID) -> HttpResponse:
    student = get_object_or_404(Student, id=student_id)
    form = AnswerForm(request.POST)
    given = form.cleaned_data if form.is_valid() else None
    if not given or given["choice"] not in course.QUESTIONS[given["question"]].choices:
        return HttpResponseBadRequest("That is not one of the question's choices.")
    # The page names the attempt, so a double click makes only one.
    Attempt.objects.get_or_create(
        id=given["attempt"],
        defaults={"student": student, "question_id": given["question"], "choice": given["choice"]},
    )
    # An attempt that is rolled back must never reach learntrace.
    transaction.on_commit(lambda: trace(student.attempts.all()), robust=True)
    return redirect("learn", student.id)


def _bars(student: Student, current: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    mastery = sdk.mastery(student.id)
    for skill in course.SKILLS:
        yield {
            "skill": skill,
            "mastery": mastery.get(skill.skill),
            "current": skill.skill in current,
            "after": [course.SKILL_NAMES[needed] for needed in skill.prerequisites or ()],
        }
