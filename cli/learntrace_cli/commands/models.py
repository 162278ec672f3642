"""`learntrace models`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from learntrace_cli.options import Database, Json, Tenant, open_tracer, out, print_json

app = typer.Typer()
models = typer.Typer(help="Activate, list and roll back models.", no_args_is_help=True)
app.add_typer(models, name="models")


@models.command()
def activate(
    bundle: Annotated[Path, typer.Argument(help="A file that `learntrace train` wrote.")],
    database: Database = None,
    tenant: Tenant = "default",
) -> None:
    """Store a bundle and make it the active model. Nothing needs a restart."""
    from learntrace.client.base import checked_tenant
    from learntrace.model.bundle import read_bundle_file
    from learntrace_cli.refolding import after_change_of_model

    content, tenant = read_bundle_file(bundle), checked_tenant(tenant)
    with open_tracer(database) as tracer:
        out.print(f"Activated {tracer.models.activate(tenant, content)}")
        after_change_of_model(tracer, tenant)


@models.command()
def rollback(database: Database = None, tenant: Tenant = "default") -> None:
    """Return to the model that the active one replaced."""
    from learntrace_cli.refolding import after_change_of_model

    with open_tracer(database) as tracer:
        out.print(f"Rolled back to {tracer.models.rollback(tenant)}")
        after_change_of_model(tracer, tenant)


@models.command("list")
def list_models(
    database: Database = None, tenant: Tenant = "default", as_json: Json = False
) -> None:
    """Show each model's validation metrics, and how it has done on live responses."""
    from learntrace_training.lifecycle.live import LiveMetrics, live_metrics

    with open_tracer(database) as tracer:
        stored, live = tracer.models.history(tenant), live_metrics(tracer.database, tenant)
    rows = [
        {
            "id": model.id,
            "active": model.active,
            "activated_at": model.activated_at and model.activated_at.isoformat(),
            "offline": model.manifest.metrics,
            "live": live.get(model.id, LiveMetrics())._asdict(),
        }
        for model in stored
    ]
    if as_json:
        print_json({"models": rows})
    else:
        out.print(_table(rows))
        out.print(
            "AUC and ECE are on each model's own validation students, and the starter's are\n"
            "simulated. To compare models, use `report --candidate` or `train --activate`."
        )


def _table(rows: list[dict[str, Any]]) -> Table:
    headings = "AUC", "ECE", "live\nanswers", "live\nAUC", "live\nECE"
    table = Table("", "model", "activated", *headings, box=None, pad_edge=False)
    for row in rows:
        offline, live = row["offline"], row["live"]
        table.add_row(
            "*" if row["active"] else "",
            row["id"],
            (row["activated_at"] or "-")[:10],
            *(_figure(offline.get(name)) for name in ("auc", "ece")),
            f"{live['responses']:,}",
            *(_figure(live[name]) for name in ("auc", "ece")),
        )
    return table


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
