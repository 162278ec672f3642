"""Answers in from files, and out to them."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import learntrace
from learntrace.errors import InvalidInputError
from learntrace.formats import ReadOptions
from learntrace_cli.file_options import with_file_options
from learntrace_cli.options import Database, Json, Tenant, err, out, print_json

if TYPE_CHECKING:
    from rich.progress import Progress

app = typer.Typer()


class Exported(StrEnum):
    RESPONSES = "responses"
    MASTERY = "mastery"


@app.command("import")
@with_file_options
def import_(
    files: Annotated[list[Path] | None, typer.Argument(help="Tables, LMS exports or logs.")] = None,
    questions: Annotated[
        Path | None, typer.Option(help="A table of questions, for the catalog.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only report.")] = False,
    as_json: Json = False,
    tenant: Tenant = "default",
    database: Database = None,
    *,
    options: ReadOptions,
) -> None:
    """Store past answers. Importing them again adds nothing twice."""
    from contextlib import ExitStack, closing

    from learntrace.formats.importing import Importer
    from learntrace.formats.questions import read_catalog
    from learntrace.formats.reading import Reading
    from learntrace.formats.report import Outcome
    from learntrace.tracer import Tracer

    if not files and not questions:
        raise InvalidInputError("name a file of answers, or give --questions FILE")
    counts: dict[str, int] = {}
    with closing(Reading(options)) as reading, _progress() as progress, ExitStack() as opened:
        report = reading.report
        if not dry_run:
            tracer = opened.enter_context(Tracer.open(database))
            sdk = opened.enter_context(learntrace.connect(database, kafka="", tenant=tenant))
        catalog = read_catalog(questions, options, report) if questions else []
        task = progress.add_task("Reading", total=None)
        reading.read(files or [], lambda rows: progress.advance(task, rows))
        progress.reset(
            task, description="Checking" if dry_run else "Storing", total=reading.rows_read
        )
        if dry_run:
            for answers in reading.answers():
                progress.advance(task, answers.height)
        else:
            sdk.register_questions(catalog)
            importer = Importer(tracer, sdk.tenant, reading)
            counts = vars(importer.run(lambda rows: progress.advance(task, rows)))
    if as_json:
        print_json({"questions": len(catalog), **counts, **report.as_json()})
    else:
        out.print(*report.describe(), sep="\n")
        stored = [f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items()]
        out.print("Nothing was stored." if dry_run else f"Answers: {', '.join(stored)}.")
    if report.count(Outcome.REFUSED) and not report.taken and (files or not catalog):
        raise typer.Exit(1)


@app.command()
def export(
    what: Exported,
    file: Annotated[Path, typer.Argument(help="Ends in .csv or .parquet.")],
    tenant: Tenant = "default",
    database: Database = None,
) -> None:
    """Write the responses, as corrected, or every student's mastery."""
    from learntrace.client.base import checked_tenant
    from learntrace.formats.exporting import export_mastery, export_responses
    from learntrace.tracer import Tracer

    write = export_responses if what is Exported.RESPONSES else export_mastery
    with Tracer.open(database) as tracer, err.status("Exporting"):
        rows = write(tracer, checked_tenant(tenant), file)
    out.print(f"Wrote {rows:,} rows to {file}.")


def _progress() -> "Progress":
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), "{task.completed:,.0f} rows", TimeElapsedColumn()
    return Progress(*columns, console=err, transient=True, disable=not err.is_terminal)
