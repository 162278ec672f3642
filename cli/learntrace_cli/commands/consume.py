"""The Kafka worker, and the messages that it set aside."""

import signal
import sys
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from typing import Annotated

import typer

from learntrace.types.wording import counted
from learntrace_cli.options import Database, Json, Kafka, Yes, open_tracer, out, print_json
from learntrace_cli.running import as_a_command

app = typer.Typer()
rejects_app = typer.Typer(help="Messages that the consumer could not read.", no_args_is_help=True)
app.add_typer(rejects_app, name="rejects")


@app.command()
def consume(
    until_idle: Annotated[bool, typer.Option(help="Exit once the topic is drained.")] = False,
    metrics_port: Annotated[
        int | None,
        typer.Option(
            envvar="LEARNTRACE_METRICS_PORT",
            min=1,
            max=65535,
            help="Serve /metrics, /healthz and /readyz on this port.",
        ),
    ] = None,
    metrics_host: Annotated[str, typer.Option(envvar="LEARNTRACE_METRICS_HOST")] = "127.0.0.1",
    processes: Annotated[
        int, typer.Option(min=1, max=256, help="So many workers. Each takes the next metrics port.")
    ] = 1,
    database: Database = None,
    kafka: Kafka = None,
) -> None:
    """Apply events from Kafka to the database. Run more of these to share the partitions."""
    from learntrace_consumer.worker.processes import run_all

    work = partial(_consume, until_idle, metrics_host, metrics_port, database, kafka)
    if processes == 1:
        work(0)
    elif not run_all(partial(as_a_command, work), processes):
        raise typer.Exit(1)


def _consume(
    until_idle: bool,
    host: str,
    port: int | None,
    database: str | None,
    kafka: str | None,
    number: int,
) -> None:
    from learntrace.engine.tracer import Tracer
    from learntrace.store.database import open_database
    from learntrace.types.settings import Settings
    from learntrace_consumer.ops import metrics
    from learntrace_consumer.worker.loop import Worker

    settings = Settings.load(kafka=kafka)
    with ExitStack() as stack:
        worker = Worker(stack.enter_context(Tracer(open_database(database, settings))), settings)

        def stop(number: int, _: object) -> None:
            signal.signal(number, signal.SIG_DFL)  # a second signal does not wait
            worker.stop()

        signal.signal(signal.SIGTERM, stop)
        signal.signal(signal.SIGINT, stop)
        if port:
            checks = {"/healthz": worker.is_alive, "/readyz": worker.is_ready}
            stack.enter_context(metrics.serving(host, port + number, checks))
        # A thread that is back from the database or the model should not wait 5 ms for its turn.
        sys.setswitchinterval(0.0005)
        worker.run(until_idle=until_idle)


@rejects_app.command("list")
def list_rejects(
    limit: Annotated[int, typer.Option(min=1, help="Show at most this many.")] = 1000,
    as_json: Json = False,
    database: Database = None,
) -> None:
    """Show each reject and its reason. With --json, the whole message too."""
    from learntrace_consumer.ops import rejects

    with open_tracer(database) as tracer:
        rows = [
            {
                "partition": reject.partition_id,
                "offset": reject.message_offset,
                "sent_at": reject.sent_at.isoformat(),
                "reason": reject.reason,
                "key": (reject.message_key or b"")[:400].decode(errors="backslashreplace"),
                "message": (reject.message or b"").decode(errors="backslashreplace"),
            }
            for reject in islice(chain.from_iterable(rejects.pages(tracer)), limit)
        ]
    if as_json:
        print_json({"rejects": rows})
        return
    for row in rows:
        out.print(
            "{sent_at} partition {partition} offset {offset} key {key!r}: {reason}".format(**row)
        )
    out.print(
        counted(len(rows), "reject")
        + "."
        + (" Raise --limit for more." if len(rows) == limit else "")
    )


@rejects_app.command()
def retry(database: Database = None) -> None:
    """Apply the rejects that this release can read, as it may after an upgrade."""
    from learntrace_consumer.ops import rejects

    with open_tracer(database) as tracer:
        applied, left = rejects.retry(tracer)
    out.print(f"Applied {applied}; {left} still cannot be read.")


@rejects_app.command()
def discard(yes: Yes = False, database: Database = None) -> None:
    """Delete every reject."""
    from learntrace_consumer.ops import rejects

    with open_tracer(database) as tracer:
        if not yes:
            typer.confirm(f"Delete every reject in {tracer.database}?", abort=True)
        out.print(f"Deleted {rejects.discard(tracer)}.")
