"""An LMS's services for one course: the class list, and the gradebook."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple, cast

from msgspec import Struct
from pylti1p3.assignments_grades import AssignmentsGradesService
from pylti1p3.exception import LtiException
from pylti1p3.grade import Grade
from pylti1p3.lineitem import LineItem
from pylti1p3.names_roles import NamesRolesProvisioningService
from requests import RequestException

from learntrace import OVERALL, Client, InvalidInputError
from learntrace.client.classroom import Classroom
from learntrace.tutoring.levels import Level
from learntrace.types.ids import digest
from learntrace_consumer.lti.platforms import Platform
from learntrace_consumer.lti.protocol import SCOPES, Connector
from learntrace_consumer.lti.registry import Registry

logger = logging.getLogger("learntrace.http")

_MEMBERSHIP = "http://purl.imsglobal.org/vocab/lis/v2/membership#"


class ServiceError(Exception):
    """The LMS did not do as asked."""


class Course(Struct, frozen=True):
    platform: str
    id: str
    members_url: str | None = None
    grades: dict[str, Any] | None = None  # the launch's claim

    @property
    def name(self) -> str:
        return digest(f"{self.platform}\0{self.id}")

    @property
    def takes_grades(self) -> bool:
        scopes = (self.grades or {}).get("scope", ())
        has_column = "lineitem" in (self.grades or {}) or SCOPES[1] in scopes
        return bool(self.members_url) and SCOPES[2] in scopes and has_column


class Member(NamedTuple):
    user_id: str
    student_id: str | None
    name: str


def has_role(roles: object, *wanted: str) -> bool:
    """In this course. A role in the institution says nothing of that."""
    named = roles if isinstance(roles, list) else ()
    return any(str(role).removeprefix(_MEMBERSHIP) in wanted for role in named)


@contextmanager
def calling(platform: str) -> Iterator[None]:
    """The library reports a strange reply in many ways, and its messages may quote names."""
    try:
        yield
    except (
        *(LtiException, RequestException, InvalidInputError),
        *(AssertionError, AttributeError, LookupError, TypeError),
    ) as error:
        status = getattr(getattr(error, "response", None), "status_code", "")
        why = f"{type(error).__name__} {status}".strip()
        logger.warning("A call to the LMS %a failed: %s.", platform[:200], why)
        raise ServiceError(why) from error


class Services:
    def __init__(self, registry: Registry, platform: Platform, course: Course) -> None:
        self._platform, self._course = platform, course
        self._connector = Connector(platform, registry.keys)

    def learners(self) -> list[Member]:
        url = str(self._course.members_url)
        service = NamesRolesProvisioningService(self._connector, {"context_memberships_url": url})
        with calling(self._platform.issuer):
            return [
                Member(
                    str(one["user_id"]), self._platform.student_of(one), str(one.get("name") or "")
                )
                for one in service.get_members()
                if has_role(one.get("roles"), "Learner") and one.get("status", "Active") == "Active"
            ]

    def send_grades(self, sdk: Client, sent: dict[str, int]) -> None:
        """`sent` has each user's last grade, and is kept up to date."""
        users = {one.student_id: one.user_id for one in self.learners() if one.student_id}
        classroom = Classroom(sdk.for_tenant(self._platform.setup.tenant))
        tags = classroom.questions_of(self._course.id, list(users))
        grid, _ = classroom.levels(list(users))
        # A skill whose answers were all voided would keep full marks out of reach.
        skills = set().union(*tags.values()) & set().union(*grid.values()) - {OVERALL}
        service = AssignmentsGradesService(self._connector, cast(Any, self._course.grades))
        column, failure = None, None
        if "lineitem" not in (self._course.grades or {}):
            wanted = LineItem(
                {"tag": "learntrace", "label": "Skills mastered", "scoreMaximum": 100}
            )
            with calling(self._platform.issuer):
                column = service.find_or_create_lineitem(wanted)
        for student, row in grid.items():
            levels = [row[skill][0] for skill in skills & row.keys()]
            if not levels:
                continue
            share = round(
                100 * (levels.count(Level.MASTERED) + levels.count(Level.DUE)) / len(skills)
            )
            if sent.get(users[student]) != share:
                try:
                    with calling(self._platform.issuer):
                        service.put_grade(_grade(users[student], share), column)
                    sent[users[student]] = share
                except ServiceError as error:
                    if isinstance(error.__cause__, RequestException):
                        raise
                    failure = error  # one refused grade must not keep back the others
        if failure:
            raise failure


def _grade(user_id: str, share: int) -> Grade:
    grade = Grade().set_user_id(user_id).set_score_given(share).set_score_maximum(100)
    grade.set_activity_progress("Submitted").set_grading_progress("FullyGraded")
    return grade.set_timestamp(datetime.now(UTC).isoformat(timespec="milliseconds"))
