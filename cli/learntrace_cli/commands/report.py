"""`learntrace report`."""

from pathlib import Path
from typing import Annotated

import typer

from learntrace.formats.options import ReadOptions
from learntrace_cli.file_options import with_file_options
from learntrace_cli.options import (
    Database,
    Json,
    Tenant,
    check_destinations,
    open_tracer,
    out,
    print_json,
)

app = typer.Typer()


@app.command()
@with_file_options
def report(
    page: Annotated[Path, typer.Option("--out", help="Where to write it.")] = Path("report.html"),
    groups: Annotated[Path | None, typer.Option(help="A table of student_id and group.")] = None,
    candidate: Annotated[Path | None, typer.Option(help="A bundle to compare.")] = None,
    metrics: Annotated[
        Path | None, typer.Option(metavar="OUT.prom", help="Write the figures for Prometheus.")
    ] = None,
    as_json: Json = False,
    tenant: Tenant = "default",
    database: Database = None,
    *,
    options: ReadOptions,
) -> None:
    """Say how the live predictions have turned out, and whether to retrain."""
    from learntrace.formats.groups import read_groups
    from learntrace.model.bundle import read_bundle_file
    from learntrace.model.runtime import Model
    from learntrace_training.lifecycle import monitor_outputs
    from learntrace_training.lifecycle.monitor import monitor

    check_destinations([page, metrics], sources=[*filter(None, [groups, candidate])])
    members = read_groups(groups, options) if groups else None
    rival = Model(read_bundle_file(candidate)) if candidate else None
    with open_tracer(database) as tracer:
        found = monitor(tracer, tenant, members, rival)
    monitor_outputs.write_report(found, tenant, page)
    if metrics:
        monitor_outputs.write_metrics(found, tenant, metrics)
    if as_json:
        print_json(found.as_json())
    else:
        out.print("\n".join([*found.verdict, f"Wrote {page}"]))
