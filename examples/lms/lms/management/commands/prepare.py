from typing import Any

from django.core.management import BaseCommand, call_command
from lms import simulated_class, tracing
from lms.models import Attempt


class Command(BaseCommand):
    help = "Creates the tables, the course and a simulated class. It is safe to run again."

    def handle(self, *_: Any, **__: Any) -> None:
        call_command("migrate", verbosity=0)
        tracing.register_course()
        simulated_class.enrol()
        tracing.trace(Attempt.objects.all())
