"""Requests about one student's data."""

from typing import Annotated

import typer

import learntrace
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
        sdk.erase_student(student_id, all_tenants=all_tenants)
    out.print("Erased.")
