"""Small banks, models and students for the tutoring tests."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import learntrace.testing
from learntrace import Question, Reason, Response
from learntrace.model.bundle import Bundle
from tests.bundles import variant

DAY = timedelta(days=1)
# Retries end on whole minutes, so the second at which a run starts would change its pauses.
LONG_AGO = datetime.now(UTC).replace(second=0, microsecond=0) - 1000 * DAY


def register(sdk, skills, each=10, **fields):
    """Questions a0, a1, ... for the skill a, and so on."""
    sdk.register_questions(
        Question(f"{skill}{number}", [skill], **fields)
        for skill in skills
        for number in range(each)
    )


def answer(sdk, skill, pattern, student="ada", start=None, **fields):
    """Answers the skill's next questions by the 1s and 0s: now, or a minute apart from `start`."""
    done = sdk.mastery(student, [skill])[skill].attempts
    return sdk.record_responses(
        Response(
            student,
            f"{skill}{done + number}",
            correct=mark == "1",
            skills=[skill],
            occurred_at=start and start + timedelta(minutes=number),
            **fields,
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


def work_through(sdk, student="ada", right=lambda _: True, most=600, at=None, **options):
    """Answers what the tutor asks in one sitting. Returns its recommendations, to the last."""
    given = []
    while len(given) < most:
        given.append(sdk.next_question(student, at=at, **options))
        if (question_id := given[-1].question_id) is None:
            return given
        sdk.record_response(student, question_id, correct=right(len(given)), occurred_at=at)
    raise AssertionError(f"the lesson did not end; last: {given[-1]}")


def sittings(sdk, most=30, **options):
    """Comes back whenever the tutor says to. Returns each sitting's recommendations."""
    found, at = [], LONG_AGO
    while len(found) < most:
        found.append(work_through(sdk, at=at, **options))
        if found[-1][-1].reason not in (Reason.COME_BACK, Reason.STUCK):
            return found
        assert found[-1][-1].come_back_at > at
        at = found[-1][-1].come_back_at
    raise AssertionError("the tutor never let go")
