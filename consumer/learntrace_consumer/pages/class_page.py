"""The class: who needs help and on what, and every student on every skill."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from fastapi import APIRouter, HTTPException, Response
from markupsafe import Markup

from learntrace import OVERALL
from learntrace.client.classroom import Grid
from learntrace.tutoring.levels import Level
from learntrace.types.wording import percent
from learntrace_consumer.pages import student_page
from learntrace_consumer.pages.plumbing import OwnForm
from learntrace_consumer.pages.rendering import download
from learntrace_consumer.pages.visit import Visit, Visiting
from learntrace_consumer.pages.words import STATUSES

SKILLS_TO_REVISIT = 5

router = APIRouter()


@router.get("/")
def class_page(visit: Visiting, find: str = "") -> Response:
    if not visit.is_teacher:
        return student_page.student_page(visit)
    names = visit.students
    grid = visit.grid(sorted(names, key=lambda id_: _natural(names[id_])))
    tried = Counter(skill for row in grid.values() for skill in row)
    skills = sorted(tried, key=lambda skill: _natural(visit.skill(skill)))
    behind = [
        (chance, id_, skill, level)
        for id_, row in grid.items()
        for skill, (level, chance) in row.items()
        if level <= Level.WEAK
    ]
    stuck: dict[str, list[tuple[str, float]]] = {}
    for chance, id_, skill, _ in sorted(one for one in behind if one[-1] == Level.STUCK):
        stuck.setdefault(id_, []).append((skill, chance))
    wanted = find.strip().casefold()
    rows = [id_ for id_ in grid if wanted in names[id_].casefold()]
    columns = [skill for skill in skills if wanted in visit.skill(skill).casefold()]
    if rows or columns:
        rows, columns = rows or list(grid), columns or skills
    return visit.page(
        "class.html",
        notices=[*visit.teacher.notices, *_unmet_ids(visit, grid)],
        untagged=OVERALL in tried,
        stuck=sorted(stuck.items(), key=lambda item: -len(item[1])),
        revisit=Counter(skill for _, _, skill, _ in behind).most_common(SKILLS_TO_REVISIT),
        tried=tried,
        find=find,
        columns=columns,
        rows=[(id_, _cells(grid[id_], columns)) for id_ in rows],
        courses=visit.classroom.courses() if visit.sees_all else {},
    )


@router.get("/class.csv")
def class_table(visit: Visiting, stuck: bool = False) -> Response:
    _ = visit.teacher
    rows = student_page.skill_rows(visit, list(visit.students))
    only = STATUSES[Level.STUCK].name
    wanted = (row for row in rows if not stuck or row[3] == only)
    return download("needs-help" if stuck else "class", student_page.SKILL_HEADER, wanted)


@router.post("/gradebook")
def turn_gradebook(visit: Visiting, form: OwnForm) -> Response:
    if not visit.teacher.gradebook:
        raise HTTPException(404, "These pages have no gradebook to send to.")
    visit.teacher.gradebook.turn(form.get("send") == "on")
    return visit.go_to()


def _natural(name: str) -> list[str | int]:
    """So that "unit 2" comes before "unit 10"."""
    parts = re.split(r"([0-9]{1,18})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _cells(row: dict[str, tuple[int, float]], skills: list[str]) -> Markup:
    """A template would take several times as long over 30,000 of them."""
    found = map(row.get, skills)
    return Markup("".join([_cell(one[0], round(100 * one[1])) if one else "<td>" for one in found]))


@cache
def _cell(level: int, hundredths: int) -> str:
    status = STATUSES[level]
    return f"<td class={status.style}>{status.sign} {percent(hundredths / 100)}"


def _unmet_ids(visit: Visit, grid: Grid) -> Iterator[str]:
    """An empty class looks the same whether nobody has answered or the LMS's ids do not meet."""
    silent = [id_ for id_, row in grid.items() if not row]
    if visit.course is None or visit.sees_all or (grid and not silent):
        return
    listed = visit.classroom.present(list(grid))
    strangers = sorted(set(visit.classroom.students_of(visit.course)).difference(listed))
    ask = "Show this to whoever connected your LMS."
    if len(silent) < len(grid):
        if strangers:
            yield (
                f"Students on the class list without answers: {len(silent):,}. "
                f"Others who answered in this course: {len(strangers):,}. "
                "Unless those have left, their ids do not meet."
            )
    elif silent and strangers:
        yield (
            f"The students' ids do not meet. The class list has ids such as “{silent[0]}”, but "
            f"this course's answers came under ids such as “{strangers[0]}”. {ask}"
        )
    elif visit.other_courses:
        yield (
            f"No answers have come from this course, whose id is “{visit.course}”. These students "
            f"have answered in others, such as “{min(visit.other_courses)}”. If that is this one, "
            f"the course's ids do not meet. {ask}"
        )
    else:
        student = f", and a student's is “{silent[0]}”" if silent else ""
        yield (
            "No answers have come for this class. If it has given some, the ids do not meet: "
            f"here the course's id is “{visit.course}”{student}. {ask}"
        )
