"""Badges follow learntrace's changes, so no page asks after every student."""

from django.db import transaction

from learntrace import ChangeKind
from lms.models import Badge, Listener, Student
from lms.tracing import sdk


@transaction.atomic
def award() -> None:
    """The cursor commits with the badges, so a crash skips no change."""
    listener, _ = Listener.objects.select_for_update().get_or_create(id=1)
    while changes := sdk.changes(after=listener.cursor):
        for change in changes:
            badge = {"student_id": change.student_id, "skill": change.skill}
            if change.kind is ChangeKind.MASTERY_LOST:
                Badge.objects.filter(**badge).delete()
            elif change.kind is ChangeKind.MASTERED and Student.objects.filter(
                id=change.student_id
            ):
                Badge.objects.get_or_create(**badge)
        listener.cursor = changes[-1].cursor
        listener.save()
