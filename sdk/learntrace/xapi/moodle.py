"""What is particular to Moodle's logstore_xapi."""

import re

from learntrace.types.ids import digest
from learntrace.types.records import Answer, name_tag
from learntrace.xapi.details import words
from learntrace.xapi.shapes import Statement

NAME_TAG = "moodle_name_tag"  # in an answer's context, by which a grades report finds it


def attempt_of(statement: Statement) -> str | None:
    return next((one.id for one in statement.parents if one.id and "attempt.php?" in one.id), None)


def amended(answer: Answer, statement: Statement) -> Answer:
    """One question has an id for each quiz that uses it, and another after each edit."""
    question, about, person = answer.question_id, answer.about, statement.actor.name
    name = words(statement.object.definition and statement.object.definition.name)
    if about and name:
        quiz = re.sub(r"&id=\d+$", "", question)
        about = about._replace(lineage=digest(f"{quiz}\n{name}"))
    return answer._replace(
        question_id=re.sub(r"(?<=/question/question\.php\?)cmid=\d+&", "", question),
        context={NAME_TAG: name_tag(person)} if isinstance(person, str) else None,
        about=about,
    )
