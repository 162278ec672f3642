"""Requests about one student's data."""

from typing import Annotated

import typer

import learntrace
from learntrace.types.wording import counted
from learntrace_cli.options import Database, Kafka, Tenant, open_client, out, print_json

app = typer.Typer()

AllTenants = Annotated[bool, typer.Option("--all-tenants", help="In every tenant.")]


@app.command()
def export_student(
    student_id: str,
    all_tenants: AllTenants = False,
    tenant: Tenant = "default",
    database: Database = None,
) -> None:
    """Print all that is held about a student, as JSON."""
    with learntrace.connect(database, tenant=tenant) as sdk:
        print_json(sdk.export_student(student_id, all_tenants=all_tenants))


@app.command()
def erase_student(
    student_id: str,
    all_tenants: AllTenants = False,
    tenant: Tenant = "default",
    database: Database = None,
    kafka: Kafka = None,
) -> None:
    """Remove a student for good."""
    with open_client(database, kafka, tenant) as sdk:
        answers = _count_answers(sdk, student_id, all_tenants)
        sdk.erase_student(student_id, all_tenants=all_tenants)
    if answers is None:
        out.print("Erased.")
    elif answers:
        out.print(f"Erased the student and {counted(answers, 'answer')}.")
    else:
        where = "any tenant" if all_tenants else f"the tenant {tenant!r}"
        out.print(
            f"The erasure is recorded, but no answer was stored under this id in {where}. "
            "If you expected some, check the id, --tenant and --database."
        )


def _count_answers(sdk: learntrace.Client, student_id: str, all_tenants: bool) -> int | None:
    try:
        return len(sdk.export_student(student_id, all_tenants=all_tenants).get("responses", ()))
    except learntrace.LearntraceError:  # such as a damaged model, which must not stop an erasure
        return None
