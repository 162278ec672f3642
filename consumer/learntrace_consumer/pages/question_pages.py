"""The question report, and a teacher's changes to questions."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response

from learntrace import Question, QuestionReport
from learntrace.types.wording import percent
from learntrace_consumer.pages.plumbing import OwnForm
from learntrace_consumer.pages.rendering import download
from learntrace_consumer.pages.visit import Visit, Visiting

PER_PAGE = 25
HEADER = (
    *("Question id", "Question", "Skills", "Retired", "Students"),
    *("Difficulty (%)", "Difficulty from (%)", "Difficulty to (%)"),
    *("Discrimination", "Discrimination from", "Discrimination to", "Advice", "Options"),
)

router = APIRouter()


@router.get("/questions")
def questions_page(
    visit: Visiting, find: str = "", untagged: bool = False, page: Annotated[int, Query(ge=1)] = 1
) -> Response:
    reports, wanted = _reports(visit), find.strip().casefold()
    rows = [
        (question, report)
        for question, report in reports
        if not (untagged and question.skills) and wanted in _words(visit, question).casefold()
    ]
    pages = max(-(-len(rows) // PER_PAGE), 1)
    page = min(page, pages)
    return visit.page(
        "questions.html",
        rows=rows[(page - 1) * PER_PAGE :][:PER_PAGE],
        total=len(reports),
        flagged=sum(bool(report.flags) for _, report in reports),
        without_skills=sum(not question.skills for question, _ in reports),
        view={"find": find, "untagged": untagged, "page": page},
        pages=pages,
        skills=_skills(visit),
    )


@router.get("/question")
def question_page(visit: Visiting, id: str, key: str = "", saved: bool = False) -> Response:
    """With a `key`, it shows what that would change."""
    question = _editable(visit, id) if key else _question(visit, id)
    report = next((one for own, one in _reports(visit) if own.question_id == id), None)
    chosen = {option.choice: option.choice for option in (report.options if report else ())}
    texts = question.choices or {}
    return visit.page(
        "question.html",
        question=question,
        report=report,
        # A key that no answer could name would mark them all wrong.
        options=chosen if chosen and texts.keys().isdisjoint(chosen) else chosen | texts,
        skills=_skills(visit),
        key=key,
        effect=key and visit.sdk.regrade_question(id, dry_run=True, **_repair(key)),
        saved=saved,
    )


@router.get("/questions.csv")
def questions_table(visit: Visiting) -> Response:
    return download("questions", HEADER, (_row(visit, *pair) for pair in _reports(visit)))


@router.post("/tag")
def tag(
    visit: Visiting, form: OwnForm, find: str = "", untagged: bool = False, page: int = 1
) -> Response:
    """Adds a skill to the ticked questions."""
    questions = [_editable(visit, id_) for id_ in form.getlist("id")]
    if not (questions and (added := _named(visit, form.get("new", "")))):
        raise HTTPException(400, "Go back, tick at least one question, and name a skill.")
    visit.sdk.register_questions(
        Question(one.question_id, {*(one.skills or ()), *added}) for one in questions
    )
    visit.classroom.refold(list(visit.students))
    return visit.go_to("questions", find=find, untagged=untagged, page=page)


@router.post("/question")
def change_question(visit: Visiting, form: OwnForm, id: str) -> Response:
    _editable(visit, id)
    if "key" in form:
        visit.sdk.regrade_question(id, **_repair(form["key"]))
    elif "retired" in form:
        visit.sdk.register_questions([Question(id, retired=form["retired"] == "yes")])
    else:
        skills = {*form.getlist("skill"), *_named(visit, form.get("new", ""))}
        visit.sdk.register_questions([Question(id, skills)])
        visit.classroom.refold(list(visit.students))
    return visit.go_to("question", id=id, saved=True)


def _question(visit: Visit, id_: str) -> Question:
    _ = visit.teacher
    if id_ not in visit.questions:
        raise HTTPException(404, "There is no such question in this course.")
    return visit.questions[id_]


def _editable(visit: Visit, id_: str) -> Question:
    if not visit.teacher.may_edit:
        raise HTTPException(403, "You may look at questions, but not change them.")
    return _question(visit, id_)


def _reports(visit: Visit) -> list[tuple[Question, QuestionReport]]:
    _ = visit.teacher
    reports = visit.sdk.question_report(list(visit.students))
    return [(visit.questions[id_], one) for id_, one in reports.items() if id_ in visit.questions]


def _repair(key: str) -> dict[str, Any]:
    return {key: True} if key in ("void", "undo") else {"key": key.removeprefix("option:")}


def _skills(visit: Visit) -> dict[str, str]:
    """The skills in use, by the names that are shown."""
    used = {skill for one in visit.questions.values() for skill in one.skills or ()}
    return dict(sorted((visit.skill(skill), skill) for skill in used))


def _named(visit: Visit, typed: str) -> list[str]:
    """A skill that exists is found in any letter case, so that a slip makes no twin of it."""
    name = " ".join(typed.split())
    pairs = [(shown, skill) for skill, shown in visit.skill_names.items()]
    pairs += [(label, skill) for shown, skill in _skills(visit).items() for label in (shown, skill)]
    known = {label.casefold(): skill for label, skill in pairs}
    return [known.get(name.casefold(), name)] if name else []


def _words(visit: Visit, question: Question) -> str:
    skills = map(visit.skill, question.skills or ())
    return "\n".join((question.question_id, question.text or "", *skills))


def _row(visit: Visit, question: Question, report: QuestionReport) -> tuple[object, ...]:
    difficulty = report.difficulty, report.difficulty_low, report.difficulty_high
    slope = report.discrimination, report.discrimination_low, report.discrimination_high
    figures = [*map(percent, difficulty), *(round(one, 1) for one in slope)]
    options = (
        f"{one.choice}{' (right)' * one.right}: weakest {one.weak_share:.0%}, "
        f"strongest {one.strong_share:.0%}"
        for one in report.options
    )
    return (
        *(question.question_id, question.text, " | ".join(map(visit.skill, question.skills or ()))),
        *("yes" if question.retired else "no", report.answers),
        *(figures if report.answers else [None] * len(figures)),
        *(" ".join(visit.advice(question, report)), " | ".join(options)),
    )
