"""The HTTP server."""

import os
from pathlib import Path
from typing import Annotated

import typer

import learntrace
from learntrace_cli.file_options import XAPI_SITE_HELP, XAPI_VERB_HELP
from learntrace_cli.options import Database, Json, Kafka, Tenant, open_tracer, out, print_json

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    token_file: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="A token a line. Default: LEARNTRACE_TOKENS."
        ),
    ] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(help="A site whose pages may call. Repeatable.")
    ] = None,
    xapi_site: Annotated[
        str | None, typer.Option(help=XAPI_SITE_HELP, envvar="LEARNTRACE_XAPI_SITE")
    ] = None,
    xapi_verb: Annotated[list[str] | None, typer.Option(help=XAPI_VERB_HELP)] = None,
    tenant: Tenant = "default",
    database: Database = None,
    kafka: Kafka = None,
) -> None:
    """Serve the teacher's dashboard, LTI, xAPI and the JSON API."""
    from learntrace_consumer.http import server
    from learntrace_consumer.http.app import create_app
    from learntrace_consumer.http.tokens import parse_tokens

    tokens = parse_tokens(
        token_file.read_text("utf-8-sig", errors="replace")
        if token_file
        else os.environ.get("LEARNTRACE_TOKENS", "")
    )
    server.require_free(host, port)
    with learntrace.connect(database, kafka=kafka, tenant=tenant) as sdk:
        api = create_app(
            sdk, tokens, origins=allow_origin or (), xapi_site=xapi_site, xapi_verbs=xapi_verb or ()
        )
        out.print(f"The dashboard is at {f'http://{host}:{port}' if port else ''}/dashboard/")
        server.serve(api, host, port)


@app.command()
def senders(as_json: Json = False, tenant: Tenant = "default", database: Database = None) -> None:
    """Show what xAPI and Caliper senders have sent in the last week, and what became of it."""
    from learntrace.store import arrivals
    from learntrace.store.transaction import Mode

    with open_tracer(database) as tracer, tracer.transaction(Mode.READ) as transaction:
        rows = arrivals.read(transaction, tenant)
    if as_json:
        print_json(
            {"arrivals": [row._asdict() | {"last_hour": f"{row.last_hour}"} for row in rows]}
        )
        return
    for sender, outcome, records, hour in rows:
        out.print(f"{sender}: {records:,} {outcome} (last in the hour from {hour:%F %H:%M} UTC)")
    if not rows:
        out.print("Nothing has arrived. The server's log names wrong tokens and addresses.")
