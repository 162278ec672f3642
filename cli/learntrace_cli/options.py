"""Options and consoles that several commands share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from learntrace.types.errors import InvalidInputError

if TYPE_CHECKING:
    from learntrace import Client
    from learntrace.engine.tracer import Tracer

Database = Annotated[
    str | None,
    typer.Option(help="Database URL. Default: LEARNTRACE_DATABASE_URL, then learntrace.db here."),
]
Kafka = Annotated[str | None, typer.Option(help="Bootstrap servers. Default: LEARNTRACE_KAFKA.")]
Tenant = Annotated[str, typer.Option(envvar="LEARNTRACE_TENANT", help="The school or subject.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]

# Markup is off, so that ids and file names are printed as they are.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def named_values(given: list[str] | None, usage: str) -> dict[str, str]:
    """From a repeatable option that takes NAME=VALUE."""
    pairs = [pair.partition("=") for pair in given or ()]
    if not all(sign for _, sign, _ in pairs):
        raise InvalidInputError(usage)
    return {name: value for name, _, value in pairs}


def open_tracer(database: str | None) -> Tracer:
    from learntrace.engine.tracer import Tracer  # `--help` should not wait for it

    return Tracer.open(database)


def open_client(database: str | None, kafka: str | None, tenant: str) -> Client:
    """No page is waiting, and only what reaches Kafka is repeated after a restore."""
    from learntrace import connect

    return connect(database, kafka=kafka, tenant=tenant, kafka_timeout_s=15, database_timeout_s=300)


def check_destinations(destinations: list[Path | None], sources: list[Path]) -> None:
    """Refuses before the work starts, and before an input is overwritten."""
    taken = {source.resolve() for source in sources}
    for path in filter(None, destinations):
        if path.resolve() in taken:
            raise InvalidInputError(f"This command already uses {path}. Name another output file.")
        if not path.parent.is_dir():
            raise InvalidInputError(f"Cannot write {path}: create the folder {path.parent} first.")
        if path.is_dir():
            raise InvalidInputError(f"Cannot write {path}: it is a folder. Name a file.")
        taken.add(path.resolve())
