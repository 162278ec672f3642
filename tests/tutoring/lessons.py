"""Small banks, models and students for the tutoring tests."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import learntrace.testing
from learntrace import Question, Response
from learntrace.model.bundle import Bundle
from tests.bundles import variant

LONG_AGO = datetime.now(UTC) - timedelta(days=1000)


def register(sdk, skills, each=5):
    """Questions a0, a1, ... for the skill a, and so on."""
    sdk.register_questions(
        Question(f"{skill}{number}", [skill]) for skill in skills for number in range(each)
    )


def answer(sdk, skill, pattern, student="ada", start=None):
    """Records an answer for each 1 or 0 in `pattern`: now, or a minute apart from `start`."""
    return sdk.record_responses(
        Response(
            student,
            f"{skill}{number % 5}",
            correct=mark == "1",
            skills=[skill],
            occurred_at=start and start + timedelta(minutes=number),
        )
        for number, mark in enumerate(pattern)
    )


def master(sdk, skill, student="ada", start=None):
    """Answers right until the skill is mastered, and no further."""
    for number in range(50):
        answer(sdk, skill, "1", student, start and start + timedelta(minutes=number))
        if sdk.history(student, skill)[-1].mastered:
            return
    raise AssertionError("right answers never led to mastery")


def trained_on(folder, questions):
    """A client whose model and catalog know `questions`: {id: (skills, ease in logits)}."""
    bundle = Bundle.from_bytes(variant("rated", {q: s for q, (s, _) in questions.items()}, shift=0))
    table = bundle.question_table.copy()
    table[1:, 0] = [ease for _, ease in questions.values()]
    path = folder / "rated.bundle"
    path.write_bytes(replace(bundle, question_table=table).to_bytes())
    sdk = learntrace.testing.connect(bundle=path)
    sdk.register_questions(Question(id_, skills) for id_, (skills, _) in questions.items())
    return sdk


def work_through(sdk, student="ada", right=lambda _: True, most=600, **options):
    """Answers what the tutor asks. Returns its recommendations; the last has no question."""
    given = []
    while len(given) < most:
        given.append(sdk.next_question(student, **options))
        if given[-1].question_id is None:
            return given
        sdk.record_response(student, given[-1].question_id, correct=right(len(given)))
    raise AssertionError(f"the lesson did not end; last: {given[-1]}")
