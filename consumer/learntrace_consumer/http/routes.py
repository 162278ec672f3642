"""The JSON routes. Ids go in the query or the body, since they may hold slashes."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query
from pydantic import AwareDatetime, BaseModel, Field

from learntrace import (
    Change,
    Due,
    Mastery,
    Prediction,
    Question,
    QuestionReport,
    QuestionRule,
    Receipt,
    Response,
)
from learntrace.tutoring.recommendation import Recommendation
from learntrace.types import fields
from learntrace_consumer.http.guard import Changer, GuardedRoute, Reader, Recorder

MAX_ITEMS = 20_000

Wait = Annotated[bool, Query(description="Answer only once every server can see the change.")]
Student = Annotated[str, Query(min_length=1, max_length=fields.MAX_ID_LENGTH)]
At = Annotated[AwareDatetime | None, Query(description="Look ahead to this time.")]
_FEW = Field(max_length=MAX_ITEMS, fail_fast=True)


class Retraction(BaseModel, extra="forbid"):
    student_id: fields.Id
    event_id: fields.Id


class Regrade(Retraction):
    score: fields.Score


class Choice(BaseModel, extra="forbid"):
    student_id: fields.Id
    candidates: Annotated[list[fields.QuestionId], _FEW] | None = None
    skills: Annotated[list[fields.Id], _FEW] | None = None
    goal: Literal["learn", "assess"] = "learn"


class LastDue(BaseModel, extra="forbid"):
    student_id: fields.Id
    skill: fields.Id
    review_at: fields.Time


class DuePage(BaseModel, extra="forbid"):
    at: fields.Time | None = None
    after: LastDue | None = None
    limit: int = 1000


public = APIRouter()
router = APIRouter(prefix="/v1", route_class=GuardedRoute)


@public.get("/health")
async def health() -> dict[str, str]:
    """The process is up. It says nothing of the database."""
    return {"status": "up"}


@router.post("/response")
def record_response(sdk: Recorder, response: Response, wait: Wait = False) -> Receipt:
    """Records one answer, which is durable once this succeeds. Give `correct` or `score`."""
    return sdk.record_responses([response], wait=wait)[0]


@router.post("/responses")
def record_responses(
    sdk: Recorder, responses: Annotated[list[Response], _FEW, Body()], wait: Wait = False
) -> list[Receipt]:
    """Records many answers or, if one is invalid, none."""
    return sdk.record_responses(responses, wait=wait)


@router.post("/retract")
def retract(sdk: Changer, retraction: Retraction, wait: Wait = False) -> Receipt:
    return sdk.retract(retraction.student_id, retraction.event_id, wait=wait)


@router.post("/regrade")
def regrade(sdk: Changer, regrade: Regrade, wait: Wait = False) -> Receipt:
    return sdk.regrade(regrade.student_id, regrade.event_id, score=regrade.score, wait=wait)


@router.post("/questions", status_code=204)
def register_questions(sdk: Changer, questions: Annotated[list[Question], _FEW, Body()]) -> None:
    """Adds or changes questions. New skills apply to past answers too."""
    sdk.register_questions(questions)


@router.get("/mastery")
def mastery(
    sdk: Reader,
    student_id: Student,
    skill: Annotated[list[str] | None, Query()] = None,
    at: At = None,
) -> dict[str, Mastery]:
    """By skill: those named, or all that the student has practised."""
    return sdk.mastery(student_id, skill, at=at)


@router.get("/predictions")
def predict(
    sdk: Reader, student_id: Student, question_id: Annotated[list[str], Query()], at: At = None
) -> dict[str, Prediction]:
    """By question: the chance of a right answer, if it were asked next."""
    return sdk.predict(student_id, question_id, at=at)


@router.post("/next-question")
def next_question(sdk: Reader, choice: Choice) -> Recommendation:
    """Changes nothing. It is a POST because the candidates may be too many for a URL."""
    rule = QuestionRule(goal=choice.goal)
    return sdk.next_question(choice.student_id, choice.candidates, choice.skills, rule=rule)


@router.get("/question-report")
def question_report(sdk: Reader) -> dict[str, QuestionReport]:
    """By question, the most pressing first. It reads all the tenant's answers."""
    return sdk.question_report()


@router.get("/changes")
def changes(sdk: Reader, after: str | None = None, limit: int = 1000) -> list[Change]:
    """Oldest first. Pass the last one's `cursor` as `after` the next time."""
    return sdk.changes(after, limit)


@router.post("/due-students")
def due_students(sdk: Reader, page: DuePage) -> list[Due]:
    """Changes nothing. For the next page, pass the last one as `after`."""
    after = Due(**dict(page.after)) if page.after else None
    return sdk.due_students(at=page.at, after=after, limit=page.limit)
