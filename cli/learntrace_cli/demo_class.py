"""A simulated arithmetic class, with one wrong key and a few untagged questions to find."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from random import Random

from learntrace import Client, Question, Response
from learntrace_training.data.simulation import TYPICAL, simulate

STUDENTS, ANSWERS, QUESTIONS, UNTAGGED, MISKEYED = 40, 130, 120, 3, "question-9"
SKILLS: dict[str, Callable[[int, int], tuple[str, int]]] = {
    "Adding": lambda a, b: (f"What is {a * 7} + {b * 9}?", a * 7 + b * 9),
    "Subtracting": lambda a, b: (f"What is {a * 31} less {b * 4}?", a * 31 - b * 4),
    "Multiplying": lambda a, b: (f"What is {a} times {b}?", a * b),
    "Dividing": lambda a, b: (f"What is {a * b} divided by {a}?", b),
    "Fractions": lambda a, b: (f"What is 2/{a} of {a * b}?", 2 * b),
    "Percentages": lambda a, b: (f"What is {a * 5}% of {b * 20}?", a * b),
    "Equations": lambda a, b: (f"If {a}x + {b} = {a * b + b}, what is x?", b),
    "Perimeter": lambda a, b: (f"How far is it round a {a} by {b} rectangle?", 2 * (a + b)),
}


def enrol(sdk: Client) -> dict[str, str]:
    """Returns the students' names, by id."""
    random, names, keys, questions = Random(0), list(SKILLS), {}, []
    for number in range(QUESTIONS):
        id_, skill = f"question-{number}", names[number % len(names)]
        text, answer = SKILLS[skill](random.randint(3, 12), random.randint(4, 15))
        values = random.sample([answer, answer + 1, answer - 2, answer + 10], 4)
        keys[id_] = "ABCD"[values.index(answer)]
        choices = dict(zip("ABCD", map(str, values), strict=True))
        skills = [skill] if number < QUESTIONS - UNTAGGED else None
        questions.append(Question(id_, skills, text=text, options=4, choices=choices))
    sdk.register_questions(questions)

    pupils = replace(TYPICAL, first_try=1.5, share_with_two_skills=0, days_between_sessions=2)
    answers = list(
        simulate(STUDENTS, ANSWERS, questions=QUESTIONS, skills=len(names), population=pupils)
    )
    last = {one.student_id: one.occurred_at for one in answers}
    yesterday, responses = datetime.now(UTC) - timedelta(days=1), []
    for student, question, score, _, time, _ in answers:
        wrong = [option for option in "ABCD" if option != keys[question]]
        choice = keys[question] if score else random.choice(wrong)
        marked = wrong[0] if question == MISKEYED else keys[question]
        when = yesterday - (last[student] - time)
        responses.append(
            Response(student, question, correct=choice == marked, choice=choice, occurred_at=when)
        )
    sdk.record_responses(responses)
    return {id_: f"Student {number}" for number, id_ in enumerate(last, 1)}
