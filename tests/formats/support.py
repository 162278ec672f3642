"""Statements and log lines in the shapes that their senders use, and ways to look at results."""

import io
import json
from contextlib import closing
from datetime import UTC, datetime
from uuid import UUID

import polars as pl
import xlsxwriter

from learntrace.engine.tracer import Tracer
from learntrace.formats import ReadOptions, read_history
from learntrace.formats.frames import response_frames
from learntrace.formats.reading import Reading

SITE = "https://lms.example"
ANSWERED = "http://adlnet.gov/expapi/verbs/answered"


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def uuid(number):
    return str(UUID(int=number))


def statement(student="ada", question="q1", **changes):
    whole = {
        "actor": {"account": {"homePage": SITE, "name": student}},
        "verb": {"id": ANSWERED},
        "object": {"id": f"{SITE}/{question}"},
        "result": {"success": True},
        "timestamp": "2024-03-01T10:00:00Z",
    } | changes
    return {name: value for name, value in whole.items() if value is not None}


def voiding(target):
    return {
        "actor": {"mbox": "mailto:teacher@school.example"},
        "verb": {"id": "http://adlnet.gov/expapi/verbs/voided"},
        "object": {"objectType": "StatementRef", "id": target},
    }


def log_line(kind="problem_check", minute=0, user=7, source="server", **event):
    return {
        "event_type": kind,
        "event_source": source,
        "time": f"2024-03-01T10:{minute:02}:00+00:00",
        "context": {"user_id": user},
        "event": {"problem_id": "block@p1"} | event,
    }


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def report_of(*paths, **options):
    with closing(Reading(ReadOptions(**options))) as reading:
        reading.read(paths)
        list(reading.answers())
    return reading.report


def lines_by_reason(report):
    return {f"{key[0]}: {key[1]}": tally.lines for key, tally in report.problems.items()}


def stored(url, *columns, tenant="default"):
    """The log, as corrected, in the order of folding."""
    with Tracer.open(url) as tracer:
        return pl.concat(response_frames(tracer.database, tenant)).select(columns).rows()


def moodle_answer(question, right, user="7", name="Ada King", minute=5, quiz=10):
    """As logstore_xapi sends it. `right` is None for a blank."""
    attempt = f"{SITE}/mod/quiz/attempt.php?attempt={user}{minute}&cmid={quiz}"
    return statement(
        actor={"name": name, "account": {"homePage": SITE, "name": user}},
        question=f"question/question.php?cmid={quiz}&id={question}",
        result={"response": "" if right is None else "x", "completion": right is not None}
        | {"success": bool(right)},
        timestamp=f"2024-03-01T10:{minute:02}:20Z",
        context={"contextActivities": {"parent": [{"id": attempt}]}},
    )


def open_edx_answer(grade, right, attempt=1, minute=0, user="u7"):
    """As event-routing-backends sends what `log_line` logs."""
    extensions = {"http://id.tincanapi.com/extension/attempt-id": attempt}
    return statement(
        user,
        verb={"id": "https://w3id.org/xapi/acrossx/verbs/evaluated"},
        object={"id": f"{SITE}/xblock/block@p1", "definition": {"extensions": extensions}},
        result={"score": {"raw": grade, "min": 0, "max": 1}, "success": right},
        timestamp=f"2024-03-01T10:{minute:02}:00Z",
        context={
            "extensions": {"https://w3id.org/xapi/openedx/extension/transformer-version": "9"}
        },
    )


def workbook_of(*rows):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "m/d/yy h:mm:ss"}) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate(rows):
            sheet.write_row(line, 0, row)
    return file.getvalue()


def answers_in(path, *columns, **options):
    history = read_history(path, ReadOptions(**options))
    return history.select(columns or ("student_id", "question_id", "score")).rows()
