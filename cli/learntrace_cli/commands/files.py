"""Answers in from files, and out to them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import learntrace
from learntrace.formats import ReadOptions
from learntrace.types.errors import InvalidInputError
from learntrace.types.wording import counted
from learntrace_cli.file_options import with_file_options
from learntrace_cli.options import Database, Json, Tenant, err, open_tracer, out, print_json

app = typer.Typer()

ROWS_PER_LOG_LINE = 250_000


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
    from learntrace.formats.importing import Importer
    from learntrace.formats.questions import Catalog, read_catalog
    from learntrace.formats.reading import Reading
    from learntrace.formats.report import Outcome
    from learntrace.store.skills import skill_names

    if not files and not questions:
        raise InvalidInputError("name a file of answers, or give --questions FILE")
    counts: dict[str, int] = {}
    with closing(Reading(options)) as reading, ExitStack() as opened:
        report = reading.report
        if not dry_run:
            tracer = opened.enter_context(open_tracer(database))
            sdk = opened.enter_context(learntrace.connect(database, kafka="", tenant=tenant))
        catalog = read_catalog(questions, options, report) if questions else Catalog()
        with _progress("Reading") as advance:
            reading.read(files or [], advance)
        with _progress("Checking" if dry_run else "Storing", reading.rows_read) as advance:
            if dry_run:
                for answers in reading.answers():
                    advance(answers.height)
            else:
                sdk.register_questions(catalog.questions)
                counts = vars(Importer(tracer, sdk.tenant, reading).run(advance))
                if catalog.skill_texts:
                    named = skill_names(sdk.skills())
                    found = catalog.named_skills(sdk.questions())
                    sdk.register_skills(one for one in found if one.skill not in named)
    if as_json:
        print_json({"questions": len(catalog.questions), **counts, **report.as_json()})
    else:
        out.print(*(report.describe() if files or report.problems else report.notes), sep="\n")
        stored = [f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items()]
        if dry_run:
            out.print("Nothing was stored.")
        elif files:
            out.print(f"Answers: {', '.join(stored)}.")
        else:
            out.print(f"Registered {counted(len(catalog.questions), 'question')}.")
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

    write = export_responses if what is Exported.RESPONSES else export_mastery
    with open_tracer(database) as tracer, err.status("Exporting"):
        rows = write(tracer, checked_tenant(tenant), file)
    out.print(f"Wrote {rows:,} rows to {file}.")


@contextmanager
def _progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and a line now and then in a log."""
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = label, BarColumn(), "{task.completed:,.0f} rows", TimeElapsedColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as progress:
        task = progress.add_task(label, total=total)

        def advance(rows: int) -> None:
            progress.advance(task, rows)
            done = int(progress.tasks[0].completed)
            if progress.disable and done // ROWS_PER_LOG_LINE > (done - rows) // ROWS_PER_LOG_LINE:
                err.print(f"{label}: {done:,} rows")

        yield advance
