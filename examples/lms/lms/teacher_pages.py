"""A teacher sees the whole class, and how one student got to where they are."""

from bisect import bisect
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from learntrace import Mastery, MasteryChange
from lms import course
from lms.models import Student
from lms.tracing import sdk

ANSWERS_LISTED = 12
SHADES = [0.05, 0.3, 0.55, 0.8]  # the progress at which the heat map changes colour


def heat_map(request: HttpRequest) -> HttpResponse:
    students = {str(student.id): student for student in Student.objects.all()}
    mastery = sdk.class_mastery(list(students))
    stuck = {(one.student_id, one.skill): one for one in sdk.stuck(list(students))}
    rows = [
        (
            student,
            [_cell(mastery[id_].get(skill), (id_, skill) in stuck) for skill in course.SKILL_NAMES],
        )
        for id_, student in students.items()
    ]
    need_help = [
        (students[id_], course.SKILL_NAMES[skill], one) for (id_, skill), one in stuck.items()
    ]
    page = {"skills": course.SKILLS, "rows": rows, "need_help": need_help}
    return render(request, "class.html", page)


def history(request: HttpRequest, student_id: UUID) -> HttpResponse:
    student = get_object_or_404(Student, id=student_id)
    changes = sdk.history(student.id)
    mastery = sdk.mastery(student.id)
    page = {
        "student": student,
        "recommendation": sdk.next_question(student.id),
        "due": [course.SKILL_NAMES[skill] for skill in sdk.due_for_review(student.id)],
        "charts": [
            (name, mastery.get(skill), _points([one for one in changes if one.skill == skill]))
            for skill, name in course.SKILL_NAMES.items()
        ],
        "latest": [
            (one, course.SKILL_NAMES[one.skill], course.QUESTIONS[one.question_id])
            for one in reversed(changes[-ANSWERS_LISTED:])
        ],
    }
    return render(request, "history.html", page)


def _cell(mastery: Mastery | None, stuck: bool) -> dict[str, Any]:
    if mastery is None:
        return {"shade": "none"}
    shade = "mastered" if mastery.mastered else bisect(SHADES, mastery.progress)
    return {"shade": shade, "mastery": mastery, "stuck": stuck}


def _points(changes: list[MasteryChange]) -> list[tuple[float, float, MasteryChange | None]]:
    """Places on a chart of 300 by 100: the start, then one for each answer."""
    start = [(0.0, _height(first.before), None) for first in changes[:1]]
    return start + [
        (round(300 * number / len(changes), 1), _height(change.after), change)
        for number, change in enumerate(changes, 1)
    ]


def _height(probability: float) -> float:
    return round(100 * (1 - probability), 1)
