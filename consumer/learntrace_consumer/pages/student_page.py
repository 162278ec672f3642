"""One student: each skill with its range and history, what is due, and the latest answers."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fastapi import APIRouter, Response

from learntrace import Mastery, MasteryChange, Question
from learntrace.tutoring.levels import Level
from learntrace.tutoring.verdict import as_datetime
from learntrace.types.wording import percent
from learntrace_consumer.pages.rendering import download
from learntrace_consumer.pages.visit import Visit, Visiting
from learntrace_consumer.pages.words import STATUSES

LATEST_ANSWERS, CHARTED_ANSWERS = 20, 100
SKILL_HEADER = (
    *("Student id", "Student", "Skill", "Status", "Chance (%)"),
    *("Likely range from (%)", "Likely range to (%)", "Answers", "Review on"),
)

router = APIRouter()


class _Skill(NamedTuple):
    level: int
    name: str
    mastery: Mastery
    history: list[MasteryChange]


class _Answer(NamedTuple):
    when: str
    question: Question
    choice: str
    score: float


@router.get("/student")
def student_page(visit: Visiting, id: str = "") -> Response:
    student = visit.student(id)
    levels, history = visit.grid([student])[student], defaultdict(list)
    mastery = visit.sdk.mastery(student, list(levels), at=visit.at)
    for change in visit.sdk.history(student):
        history[change.skill].append(change)
    skills = [
        _Skill(levels[skill][0], visit.skill(skill), mastery[skill], history[skill])
        for skill in sorted(levels, key=lambda skill: (levels[skill], skill))
    ]
    return visit.page(
        "student.html",
        student=student,
        skills=skills,
        charted=CHARTED_ANSWERS,
        stuck=[one.name for one in skills if one.level == Level.STUCK],
        due=[one.name for one in skills if one.level == Level.DUE],
        mastered=sum(one.level == Level.MASTERED for one in skills),
        # An LMS may keep a quiz's questions and answers from students until it closes.
        answers=_answers(visit, student)[:LATEST_ANSWERS] if visit.is_teacher else [],
    )


@router.get("/skills.csv")
def skills_table(visit: Visiting, id: str = "") -> Response:
    return download("skills", SKILL_HEADER, skill_rows(visit, [visit.student(id)]))


@router.get("/answers.csv")
def answers_table(visit: Visiting, id: str = "") -> Response:
    _ = visit.teacher
    rows = (
        (when, question.question_id, question.text, choice, score)
        for when, question, choice, score in _answers(visit, visit.student(id))
    )
    return download("answers", ("When (UTC)", "Question id", "Question", "Choice", "Score"), rows)


def skill_rows(visit: Visit, students: list[str]) -> Iterator[tuple[object, ...]]:
    grid, mastery = visit.grid(students), visit.sdk.class_mastery(students, at=visit.at)
    for id_, row in grid.items():
        for skill in sorted(row.keys() & mastery[id_].keys()):
            one, name = mastery[id_][skill], visit.students[id_] if visit.is_teacher else ""
            about = id_, name, visit.skill(skill), STATUSES[row[skill][0]].name
            chances = map(percent, (one.probability, one.low, one.high))
            yield *about, *chances, one.attempts, one.review_at and one.review_at.date()


def _answers(visit: Visit, student: str) -> list[_Answer]:
    """The latest first."""
    found = []
    for _, _, answer, choice in reversed(visit.classroom.answers(student, visit.course)):
        if question := visit.questions.get(answer.question_id):
            when = f"{as_datetime(answer.time):%F %H:%M}" if answer.time else ""
            chosen = (question.choices or {}).get(choice or "", choice or "")
            found.append(_Answer(when, question, chosen, answer.score))
    return found
