"""One request, and all that its viewer may see. No page reads an id that has not passed here."""

from dataclasses import replace
from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from learntrace import OVERALL, Client, Question, QuestionReport
from learntrace.client.base import checked_id
from learntrace.client.classroom import Classroom, Grid
from learntrace.store.skills import skill_names
from learntrace_consumer.pages import rendering, words
from learntrace_consumer.pages.viewers import Learner, Teacher, Viewer

MOST_STUDENTS = 500  # at once, of a whole tenant
MOST_YEARS_AHEAD, LONG_PAUSE_DAYS = 10, 30


class Visit:
    def __init__(self, request: Request, on: date | None, course: str, after: str) -> None:
        viewer: Viewer | None = request.app.state.viewer(request)
        if viewer is None:
            raise HTTPException(403, "Sign in to see this page.")
        sdk: Client = request.app.state.sdk
        self.sdk = sdk.for_tenant(sdk.tenant if viewer.tenant is None else viewer.tenant)
        self.classroom, self.viewer = Classroom(self.sdk), viewer
        self.is_teacher = isinstance(viewer, Teacher)
        self.sees_all = (
            isinstance(viewer, Teacher) and (viewer.students, viewer.course) == (None,) * 2
        )
        named = (course or None) if self.sees_all else viewer.course
        self.course = None if named is None else checked_id(named, "course")
        self.today = datetime.now(UTC).date()
        self.on = on if on and on > self.today else None
        self.at = datetime.combine(self.on, time(12), UTC) if self.on else None
        if on and not -1 <= (on - self.today).days <= 366 * MOST_YEARS_AHEAD:
            raise HTTPException(400, f"Pick a day from today to {MOST_YEARS_AHEAD} years ahead.")
        self._after = after and checked_id(after, "after")
        self.idle_since: datetime | None = None
        self._framed: bool = request.app.state.framed
        self.kept = {"on": self.on, "course": self.sees_all and course, "after": self._after}

    @property
    def teacher(self) -> Teacher:
        if isinstance(self.viewer, Learner):
            raise HTTPException(403, "This page is for teachers.")
        return self.viewer

    @cached_property
    def students(self) -> dict[str, str]:
        """Each id with the name to show."""
        if isinstance(self.viewer, Learner):
            return {checked_id(self.viewer.student_id): "Your progress"}
        if self.viewer.students is not None:
            return {checked_id(id_): name or str(id_) for id_, name in self.viewer.students.items()}
        return {id_: id_ for id_ in self._listed[:MOST_STUDENTS]}

    @property
    def more_after(self) -> str | None:
        is_cut = self.teacher.students is None and len(self._listed) > MOST_STUDENTS
        return self._listed[MOST_STUDENTS - 1] if is_cut else None

    @cached_property
    def _listed(self) -> list[str]:
        if self.course is None:
            return self.classroom.students(self._after, MOST_STUDENTS + 1)
        return [id_ for id_ in self.classroom.students_of(self.course) if id_ > self._after]

    def student(self, id_: str) -> str:
        """A learner need not name themselves."""
        id_ = id_ or ("" if self.is_teacher else next(iter(self.students)))
        if id_ not in self.students:
            raise HTTPException(404, "There is no such student in this class.")
        return id_

    @cached_property
    def other_courses(self) -> set[str]:
        if self.course is None:
            return set()
        return self.classroom.courses_of(list(self.students)) - {self.course}

    @cached_property
    def course_questions(self) -> dict[str, tuple[str, ...]]:
        return self.classroom.questions_of(str(self.course), list(self.students))

    @cached_property
    def questions(self) -> dict[str, Question]:
        catalog = self.sdk.questions()
        if self.course is None:
            return catalog
        return {id_: one for id_, one in catalog.items() if id_ in self.course_questions}

    def grid(self, students: list[str]) -> Grid:
        found, latest = self.classroom.levels(students, self.at)
        if latest and (self.today - latest.date()).days > LONG_PAUSE_DAYS:
            self.idle_since = latest
        if not self.other_courses:
            return found
        own = set().union(*self.course_questions.values())
        return {id_: {k: row[k] for k in row.keys() & own} for id_, row in found.items()}

    @cached_property
    def skill_names(self) -> dict[str, str]:
        return {OVERALL: words.UNTAGGED} | skill_names(self.sdk.skills())

    def skill(self, skill: str) -> str:
        return self.skill_names.get(skill, skill)

    def advice(self, question: Question, report: QuestionReport) -> list[str]:
        """With skills and options by the names that are shown."""

        def option(choice: str) -> str:
            return f"“{(question.choices or {}).get(choice, choice)}”"

        return replace(
            report,
            suggested_skills=tuple(map(self.skill, report.suggested_skills)),
            likely_key=report.likely_key and option(report.likely_key),
            favoured=tuple(map(option, report.favoured)),
        ).advice

    def link(self, page: str = "", /, **values: object) -> str:
        """Relative, so that the pages work at any path and behind any proxy."""
        query = urlencode({name: value for name, value in (self.kept | values).items() if value})
        return f"./{page}?{query}".removesuffix("?")

    def page(self, template: str, **values: Any) -> Response:
        return rendering.page(template, framed=self._framed, visit=self, **values)

    def go_to(self, page: str = "", /, **values: object) -> Response:
        return RedirectResponse(self.link(page, **values), 303, rendering.PRIVATE)


def _visit(
    request: Request, on: date | Literal[""] = "", course: str = "", after: str = ""
) -> Visit:
    return Visit(request, on or None, course, after)


Visiting = Annotated[Visit, Depends(_visit)]
