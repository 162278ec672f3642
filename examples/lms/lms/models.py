from uuid import uuid4

from django.db import models
from django.utils import timezone

from lms import course


class Student(models.Model):
    # learntrace is given this id, and never the name.
    id = models.UUIDField(primary_key=True, default=uuid4)
    name = models.CharField(max_length=40, unique=True)
    simulated = models.BooleanField(default=False)

    class Meta:
        ordering = ("simulated", "name")


class Attempt(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    student = models.ForeignKey(Student, models.CASCADE, related_name="attempts")
    question_id = models.CharField(max_length=40)
    choice = models.CharField(max_length=40)
    answered_at = models.DateTimeField(default=timezone.now)
    traced = models.BooleanField(default=False, db_index=True)

    @property
    def question(self) -> course.Question:
        return course.QUESTIONS[self.question_id]

    @property
    def correct(self) -> bool:
        return self.choice == self.question.answer


class Badge(models.Model):
    student = models.ForeignKey(Student, models.CASCADE, related_name="badges")
    skill = models.CharField(max_length=40)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["student", "skill"], name="one_badge"),)


class Listener(models.Model):
    """One row: how far this LMS has read learntrace's changes."""

    cursor = models.CharField(max_length=40, null=True)
