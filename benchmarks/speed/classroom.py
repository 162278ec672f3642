"""A class of 300 on 100 skills and 20,000 questions, through any version's public calls.

Run as a program, it fills a database, then times each call that it is sent the name of.
"""

import sys
import time
from itertools import count
from random import Random
from statistics import median

import learntrace
from learntrace import Question, Response, Skill

SKILLS, QUESTIONS, STUDENTS, ANSWERS, VETERANS_ANSWERS = 100, 20_000, 300, 300, 1000


def fill(sdk, scale=1):
    """Every student has practised every skill. One question in five has two skills."""
    random = Random(0)
    questions = [f"question-{number}" for number in range(round(QUESTIONS * scale))]
    students = [f"student-{number}" for number in range(round(STUDENTS * scale))]
    sdk.register_questions(
        Question(question, {at % SKILLS, (at + (random.random() < 0.2)) % SKILLS})
        for at, question in enumerate(questions)
    )
    sdk.register_skills(Skill(at, prerequisites=[at - 50]) for at in range(50, SKILLS))
    lengths = dict.fromkeys(students, ANSWERS) | {"veteran": VETERANS_ANSWERS}
    sdk.record_responses(
        Response(student, questions[turn], correct=random.random() < 0.7)
        for turn in range(VETERANS_ANSWERS)
        for student, length in lengths.items()
        if turn < length
    )
    return questions, students


def calls(sdk, questions, students):
    turn = count()
    return {
        "record_response": lambda: sdk.record_response(
            f"new-{next(turn) % 50}", questions[7], correct=True
        ),
        "predict, 10 questions": lambda: sdk.predict("veteran", questions[:10]),
        "predict, 2,000 questions": lambda: sdk.predict("veteran", questions[:2000]),
        "mastery, 100 skills": lambda: sdk.mastery("veteran"),
        "next_question, the catalog": lambda: sdk.next_question("veteran"),
        "next_question, all as candidates": lambda: sdk.next_question("veteran", questions),
        "next_question, 200 candidates": lambda: sdk.next_question("veteran", questions[:200]),
        "class_mastery": lambda: sdk.class_mastery(students),
        "stuck": lambda: sdk.stuck(students),
        "history, 1,000 answers": lambda: sdk.history("veteran"),
        "due_for_review, 1,000 answers": lambda: sdk.due_for_review("veteran"),
    }


def milliseconds(call, seconds=0.5):
    times = []
    while sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * median(times)


if __name__ == "__main__":
    with learntrace.connect(sys.argv[1], kafka="") as sdk:
        named = calls(sdk, *fill(sdk))
        print("|".join(named), flush=True)
        for line in sys.stdin:
            print(milliseconds(named[line.strip()]), flush=True)
