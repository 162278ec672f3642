"""`learntrace evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column, Table

from learntrace.formats.options import ReadOptions
from learntrace_cli.file_options import with_file_options
from learntrace_cli.options import Json, check_destinations, out
from learntrace_training.evaluation.protocol_names import Protocol

app = typer.Typer()


@app.command()
@with_file_options
def evaluate(
    bundle: Annotated[str, typer.Argument(help="A bundle file, or the word `starter`.")],
    file: Annotated[Path, typer.Argument(help="Responses that the model was not trained on.")],
    protocol: Annotated[Protocol, typer.Option(help="Which responses count.")] = Protocol.NEW_USER,
    as_json: Json = False,
    predictions: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="Write each response's prediction.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write a page with figures and plots.")
    ] = None,
    *,
    options: ReadOptions,
) -> None:
    """Score a model, predicting each response from that student's earlier ones."""
    from learntrace.formats import read_history
    from learntrace.model.bundle import read_bundle_file, starter_bytes
    from learntrace_training.evaluation import outputs, summary

    check_destinations([predictions, report], sources=[Path(bundle), file])
    content = starter_bytes() if bundle == "starter" else read_bundle_file(Path(bundle))
    evaluation = summary.evaluate(content, read_history(file, options), protocol)
    if predictions:
        outputs.write_predictions(evaluation, predictions)
    if report:
        outputs.write_report(evaluation, content, file.name, report)
    if as_json:
        out.print(json.dumps(evaluation.as_json()))
        return
    overall = evaluation.overall
    out.print(f"{evaluation.model_id}, {protocol}, {overall.students:,} students, 95% intervals")
    header, *rows = evaluation.as_table()
    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    out.print(table)
    if evaluation.mastery:
        out.print(evaluation.mastery.as_text())
