from argparse import ArgumentParser
from typing import Any

import uvicorn
from django.core.management import BaseCommand, call_command


class Command(BaseCommand):
    help = "Prepares the example, and serves it on the loopback address."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *_: Any, **options: Any) -> None:
        call_command("prepare")
        uvicorn.run("lms.asgi:application", port=options["port"], access_log=False)
