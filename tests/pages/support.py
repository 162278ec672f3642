"""A small class in which each status occurs, with markup in every name."""

import csv
import io
import re
from datetime import UTC, datetime, timedelta
from html import unescape

from learntrace import Question, Response, Skill

MARKUP = "<img src=x onerror=alert(1)>"
NAMES = {"ada": f"Ada {MARKUP}", "bob": "=cmd|Bob", "cy/1?": "Cy", "dee": "Dee"}
OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}


def answers(student, skill, marks, course="maths", days_ago=0):
    start = datetime.now(UTC) - timedelta(days=days_ago, hours=1)
    return [
        Response(
            *(student, f"{skill}{number}"),
            correct=mark == "1",
            choice="A" if mark == "1" else "B",
            occurred_at=start + timedelta(minutes=number),
            course=course,
        )
        for number, mark in enumerate(marks)
    ]


def teach(sdk):
    sdk.register_skills([Skill("add", name=f"Adding {MARKUP}")])
    choices = {"A": f"four {MARKUP}", "B": "=five"}
    sdk.register_questions(
        Question(f"{skill}{n}", [skill], text=f"@{skill} question {n} {MARKUP}", choices=choices)
        for skill in ("add", "divide", "verbs")
        for n in range(10)
    )
    sdk.record_responses(
        [
            *answers("ada", "add", "1" * 10),
            *answers("ada", "divide", "0"),
            *answers("bob", "add", "0" * 10),
            *answers("bob", "divide", "0100"),
            *answers("cy/1?", "add", "1" * 8, days_ago=400),
            *answers("cy/1?", "divide", "1111"),
            *answers("ada", "verbs", "000000000", course="french"),
            *answers("eve", "verbs", "11", course="french"),
        ]
    )


def table(response):
    assert response.headers["content-type"].startswith("text/csv")
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


def text(response):
    html = re.sub(r"<(style|script)>.*?</\1>", "", response.text, flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())
