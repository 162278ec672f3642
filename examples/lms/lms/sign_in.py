"""Who is who. A real LMS would ask for a password where this takes the visitor's word."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.sessions.backends.signed_cookies import SessionStore
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from starlette.exceptions import HTTPException
from starlette.requests import Request

from learntrace_consumer.pages import Learner, Teacher
from lms.models import Student


class NameForm(forms.Form):
    name = forms.CharField(max_length=40)


def welcome(request: HttpRequest) -> HttpResponse:
    if "teacher" in request.POST:
        request.session["teacher"] = True
        return redirect("/class/")
    form = NameForm(request.POST or None)
    if form.is_valid():
        name = " ".join(form.cleaned_data["name"].split())
        # On SQLite, `iexact` knows the cases of ASCII letters alone.
        student = Student.objects.filter(name__iregex=f"^{re.escape(name)}$").first()
        student = student or Student.objects.get_or_create(name=name)[0]
        request.session["student"] = str(student.id)
        return redirect("learn")
    return render(request, "welcome.html", {"form": form})


def for_students(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def guarded(request: HttpRequest, **path: Any) -> HttpResponse:
        student = Student.objects.filter(id=request.session.get("student")).first()
        return view(request, student, **path) if student else redirect("welcome")

    return guarded


def teacher(request: Request) -> Teacher:
    _signed_in_as("teacher", request)
    names = dict(Student.objects.values_list("id", "name"))
    return Teacher(names, title="Fractions", links={"Student": "/learn/"})


def learner(request: Request) -> Learner:
    return Learner(_signed_in_as("student", request), links={"Back to the quiz": "/learn/"})


def _signed_in_as(role: str, request: Request) -> Any:
    if found := SessionStore(request.cookies.get(settings.SESSION_COOKIE_NAME)).get(role):
        return found
    raise HTTPException(303, "Sign in first.", {"Location": "/"})
