"""The repairs of a school year."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from learntrace.types.wording import counted
from learntrace_cli.options import Database, Json, Kafka, Tenant, Yes, open_client, out, print_json

if TYPE_CHECKING:
    from learntrace import Repair

app = typer.Typer()

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only count what would change.")]


@app.command()
def regrade_question(
    question_id: str,
    key: Annotated[str | None, typer.Option(help="The right choice.")] = None,
    void: Annotated[bool, typer.Option("--void", help="None of its answers counts.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Back to the recorded scores.")] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
    tenant: Tenant = "default",
    database: Database = None,
    kafka: Kafka = None,
) -> None:
    """Fix a question's key for everyone, or void it."""
    with open_client(database, kafka, tenant) as sdk:
        found = sdk.regrade_question(question_id, key=key, void=void, undo=undo, dry_run=dry_run)
    _show(found, dry_run, as_json)


@app.command()
def merge_students(
    student_id: str,
    into: Annotated[str, typer.Option(help="The id that stays.")],
    dry_run: DryRun = False,
    as_json: Json = False,
    tenant: Tenant = "default",
    database: Database = None,
    kafka: Kafka = None,
) -> None:
    """Make two ids one student, for good."""
    with open_client(database, kafka, tenant) as sdk:
        found = sdk.merge_students(student_id, into=into, dry_run=dry_run)
    _show(found, dry_run, as_json, "move")


@app.command()
def rename_skill(
    skill: str,
    to: str,
    dry_run: DryRun = False,
    as_json: Json = False,
    tenant: Tenant = "default",
    database: Database = None,
    kafka: Kafka = None,
) -> None:
    """Rename a skill, or merge it into one that exists."""
    with open_client(database, kafka, tenant) as sdk:
        _show(sdk.rename_skill(skill, to, dry_run=dry_run), dry_run, as_json)


@app.command()
def erase_inactive(
    since: Annotated[datetime, typer.Option(formats=["%Y-%m-%d"], help="A date, in UTC.")],
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
    tenant: Tenant = "default",
    database: Database = None,
    kafka: Kafka = None,
) -> None:
    """Erase the students who have not answered since a date."""
    with open_client(database, kafka, tenant) as sdk:
        erase = partial(sdk.erase_inactive, since.replace(tzinfo=UTC))
        _show(_confirmed(erase, dry_run, yes), dry_run, as_json, "remove")


@app.command()
def delete_tenant(
    tenant: str,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
    database: Database = None,
    kafka: Kafka = None,
) -> None:
    """Delete a tenant's students, catalog and models."""
    with open_client(database, kafka, tenant) as sdk:
        _show(_confirmed(sdk.delete_tenant, dry_run, yes), dry_run, as_json, "remove")


def _confirmed(remove: Callable[..., Repair], dry_run: bool, yes: bool) -> Repair:
    if not dry_run and not yes:
        found = remove(dry_run=True)
        typer.confirm(f"Remove {_extent(found)} for good?", abort=True, err=True)
    return remove(dry_run=dry_run)


def _show(found: Repair, dry_run: bool, as_json: bool, verb: str = "change") -> None:
    if as_json:
        print_json(asdict(found) | {"dry_run": dry_run})
        return
    done = f"Would {verb}" if dry_run else f"{verb.capitalize()}d"
    out.print(f"{done} {_extent(found)}.")
    if found.without_choice:
        out.print(f"{found.without_choice:,} answers have no choice, and keep their scores.")


def _extent(found: Repair) -> str:
    return f"{counted(found.answers, 'answer')} of {counted(found.students, 'student')}"
