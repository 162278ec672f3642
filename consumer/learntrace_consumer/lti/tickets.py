"""A launch's result, which the pages' address carries, and who it makes the visitor."""

import time
from collections.abc import Mapping
from datetime import timedelta
from functools import lru_cache
from typing import Any

from fastapi import HTTPException, Request
from msgspec import Struct

from learntrace import Client
from learntrace.types.ids import digest
from learntrace_consumer.lti.courses import Course, Member, ServiceError, Services, has_role
from learntrace_consumer.lti.gradebooks import Switch
from learntrace_consumer.lti.platforms import CLAIM, Platform
from learntrace_consumer.lti.registry import Registry
from learntrace_consumer.pages import Learner, Teacher

COOKIE = "learntrace-browser"
TICKET_LASTS, CLASS_LIST_LASTS_S = timedelta(hours=2), 300
AGAIN = "Open it from your course again."


class Ticket(Struct, array_like=True):
    course: Course
    title: str
    student_id: str | None  # None for a teacher
    browser: str | None  # of the cookie, if the browser keeps one


def browser_of(request: Request) -> str | None:
    return digest(request.cookies[COOKIE]) if COOKIE in request.cookies else None


def ticket_for(platform: Platform, claims: Mapping[str, Any], browser: str | None) -> Ticket:
    context = claims.get(f"{CLAIM}context")
    if not isinstance(context, dict) or not context.get("id") or not claims.get("sub"):
        raise HTTPException(403, "Sign in to the LMS, and open this from inside a course.")
    course_id = platform.course_of(context["id"])
    if has_role(claims.get(f"{CLAIM}roles"), "Instructor", "Administrator"):
        members = claims.get("https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice", {})
        grades = claims.get("https://purl.imsglobal.org/spec/lti-ags/claim/endpoint")
        course = Course(platform.name, course_id, members.get("context_memberships_url"), grades)
        return Ticket(course, str(context.get("title") or "Your class")[:200], None, browser)
    member = {
        "user_id": claims["sub"],
        "email": claims.get("email"),
        "lis_person_sourcedid": (claims.get(f"{CLAIM}lis") or {}).get("person_sourcedid"),
    }
    if not (student := platform.student_of(member)):
        raise HTTPException(403, _withheld(platform, "you"))
    return Ticket(Course(platform.name, course_id), "", student, browser)


class Usher:
    """The pages' `viewer`."""

    def __init__(self, sdk: Client, registry: Registry) -> None:
        self._sdk, self._registry = sdk, registry
        # Names are held here, in memory, and nowhere else.
        self._learners = lru_cache(maxsize=64)(self._fetch_learners)

    def __call__(self, request: Request) -> Teacher | Learner:
        sealed = request.path_params["ticket"]
        ticket, platform = self._open(sealed)
        if ticket.browser not in (None, browser_of(request)):
            raise HTTPException(403, f"This address works only where it was opened. {AGAIN}")
        course, tenant = ticket.course, platform.setup.tenant
        if ticket.student_id is not None:
            return Learner(ticket.student_id, course=course.id, tenant=tenant)
        students, notices = None, []
        instead = "so these are the students who have answered in this course, by id."
        if not course.members_url:
            notices.append(f"The LMS does not share the class list, {instead}")
        elif (members := self._learners(sealed, time.time() // CLASS_LIST_LASTS_S)) is None:
            notices.append(f"The LMS did not send the class list, {instead}")
        else:
            students = {one.student_id: one.name for one in members if one.student_id}
            if unnamed := sum(not one.student_id for one in members):
                notices.append(_withheld(platform, f"{unnamed:,} of the students"))
        switch = Switch(self._sdk, self._registry, platform, course)
        return Teacher(
            students,
            title=ticket.title,
            course=course.id,
            tenant=tenant,
            notices=notices,
            gradebook=switch if course.takes_grades else None,
        )

    def _open(self, sealed: str) -> tuple[Ticket, Platform]:
        ticket = self._registry.unseal(sealed, Ticket, TICKET_LASTS)
        if not ticket or not (platform := self._registry.platform(ticket.course.platform)):
            raise HTTPException(403, f"This visit has ended. {AGAIN}")
        return ticket, platform

    def _fetch_learners(self, sealed: str, _period: float) -> list[Member] | None:
        ticket, platform = self._open(sealed)
        try:
            return Services(self._registry, platform, ticket.course).learners()
        except ServiceError:
            return None


def _withheld(platform: Platform, whom: str) -> str:
    return (
        f"The ids do not meet: answers go by {platform.setup.student_id}, which the LMS did not "
        f"send for {whom}. Show this to whoever connected it."
    )
