"""Looking after the database."""

from typing import Annotated

import typer

from learntrace.types.wording import counted
from learntrace_cli.options import Database, Json, Kafka, Tenant, err, open_tracer, out, print_json

app = typer.Typer()

OneTenant = Annotated[str | None, typer.Option(help="Only this tenant. Default: all of them.")]


@app.command()
def migrate(database: Database = None) -> None:
    """Create learntrace's tables, or bring them up to date."""
    from contextlib import closing

    from learntrace.store import schema
    from learntrace.store.database import open_database
    from learntrace.types.settings import Settings

    with closing(open_database(database, Settings.load())) as opened:
        out.print(f"{opened} has schema {schema.migrate(opened).version}.")
        if schema.is_beside_alembic(opened):
            err.print(
                "This database has your own Alembic too, whose autogenerate would propose to drop "
                "learntrace's tables. In your env.py, give context.configure "
                "include_name=learntrace.include_name."
            )


@app.command()
def status(
    as_json: Json = False,
    clear_losses: Annotated[
        bool, typer.Option("--clear-losses", help="Stop reporting the losses so far.")
    ] = False,
    tenant: Tenant = "default",
    database: Database = None,
    kafka: Kafka = None,
) -> None:
    """Show the schema, the active model, the consumer's lag and the rejects."""
    from learntrace.engine.tracer import Tracer
    from learntrace.types.settings import Settings
    from learntrace_consumer.ops import status

    settings = Settings.load(kafka=kafka)
    with Tracer.open(database, settings) as tracer:
        if clear_losses:
            status.clear_losses(tracer, settings)
        found = status.read_status(tracer, settings, tenant)
    if as_json:
        print_json(found)
        return
    problems = found.pop("problems")
    for name, value in found.items():
        out.print(f"{name:<20}{'-' if value is None else value}")
    for problem in problems:
        out.print(problem, style="red")


@app.command()
def refold(tenant: OneTenant = None, database: Database = None) -> None:
    """Bring every state up to the active model and the current tags."""
    from learntrace.engine.refold import refold_stale, tenant_names

    count = 0
    with open_tracer(database) as tracer, err.status("Refolding") as progress:
        for name in tenant_names(tracer, tenant):
            for more in refold_stale(tracer, name):
                count += more
                progress.update(f"Refolded {count:,} students")
    out.print(f"Refolded {counted(count, 'student')}.")


@app.command()
def verify(
    sample: Annotated[
        float, typer.Option(min=0, max=1, help="The share of students to check, at random.")
    ] = 1.0,
    repair: Annotated[bool, typer.Option(help="Rebuild what differs from the log.")] = False,
    as_json: Json = False,
    tenant: OneTenant = None,
    database: Database = None,
) -> None:
    """Refold students from the log and compare. Exits 1 if a difference is left unrepaired."""
    from learntrace.engine.refold import tenant_names
    from learntrace.engine.verify import verify as check
    from learntrace.engine.verify import verify_sums

    count, stale, differences = 0, 0, []
    wrong_sums = 0
    with open_tracer(database) as tracer, err.status("Verifying"):
        for name in tenant_names(tracer, tenant):
            for checked in check(tracer, name, share=sample, repair=repair):
                count += 1
                if checked.difference:
                    student, difference, _ = checked
                    differences.append(
                        {"tenant": name, "student_id": student, "difference": difference}
                    )
                else:
                    stale += checked.stale
            if sample == 1:
                wrong_sums += verify_sums(tracer, name, repair=repair)
    if as_json:
        print_json(
            {
                "students": count,
                "stale": stale,
                "differences": differences,
                "wrong_sums": wrong_sums,
                "repaired": repair,
            }
        )
    else:
        for found in differences:
            out.print("{tenant!r} {student_id!r}: {difference}".format(**found))
        out.print(f"Checked {count - stale:,} students: {len(differences):,} differ.")
        if stale:
            out.print(
                f"{stale:,} others are stale, and were not compared. Run `learntrace refold` first."
            )
        if wrong_sums:
            out.print(
                f"{wrong_sums:,} sums of what was learnt across students differ from the log."
            )
        if differences or wrong_sums:
            out.print(
                "They are repaired." if repair else "Run again with --repair to rebuild them."
            )
    if (differences or wrong_sums) and not repair:
        raise typer.Exit(1)
