"""Made-up students, so that the teacher's pages have something to show."""

from collections.abc import Iterator
from datetime import timedelta
from math import exp
from random import Random

from django.db import transaction
from django.utils import timezone

from lms import course
from lms.models import Attempt, Student

STUDENTS = 10
MOST_TRIES = 24
RIGHT_IN_A_ROW = 11


@transaction.atomic
def enrol() -> None:
    if Student.objects.filter(simulated=True).exists():
        return
    for number in range(1, STUDENTS + 1):
        student = Student.objects.create(name=f"Simulated {number:02}", simulated=True)
        Attempt.objects.bulk_create(_practise(student, Random(number)))


def _practise(student: Student, random: Random) -> Iterator[Attempt]:
    """Works through the first few skills in order, asking each question once a day."""
    talent = random.gauss(0.6, 1.2)
    reached = course.SKILLS[: random.randint(3, len(course.SKILLS) + 2)]
    for number, skill in enumerate(reached):
        questions = [one for one in course.QUESTIONS.values() if one.skills[0] == skill.skill]
        started = timezone.now() - timedelta(days=len(reached) - number + 3)
        level, streak = talent + random.gauss(0, 0.7) - 0.2 * number, 0
        for tries in range(random.randint(4, 9) if skill is reached[-1] else MOST_TRIES):
            day, place = divmod(tries, len(questions))
            question = questions[place]
            right = random.random() < 1 / (1 + exp(-level - 0.08 * tries))
            wrong = [choice for choice in question.choices if choice != question.answer]
            yield Attempt(
                student=student,
                question_id=question.id,
                choice=question.answer if right else random.choice(wrong),
                answered_at=started + timedelta(days=day, minutes=tries),
            )
            streak = streak + 1 if right else 0
            if streak == RIGHT_IN_A_ROW:
                break
