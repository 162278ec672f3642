"""`learntrace train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from learntrace.formats.options import ReadOptions
from learntrace.types.errors import InvalidInputError
from learntrace_cli.file_options import with_file_options
from learntrace_cli.options import (
    Database,
    Json,
    Tenant,
    check_destinations,
    err,
    named_values,
    open_tracer,
    out,
    print_json,
)
from learntrace_training.evaluation.protocol_names import Protocol

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer()

DEFAULT_OUT = Path("model.bundle")


def _setting(help_text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help_text, rich_help_panel="Settings", **more)


@app.command()
@with_file_options
def train(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Responses. Without a file: the database's.")
    ] = None,
    model: Annotated[
        str, typer.Option(help="Such as default, dynemb, dkt, sakt or semkt.")
    ] = "default",
    bundle: Annotated[
        Path | None,
        typer.Option("--out", help=f"Where to write it. Without --activate: {DEFAULT_OUT}."),
    ] = None,
    activate: Annotated[
        bool, typer.Option("--activate", help="Activate it if it beats the active model.")
    ] = False,
    questions: Annotated[Path | None, typer.Option(help="A file with the questions' text.")] = None,
    encoder: Annotated[
        str | None, typer.Option(help="The sentence-transformers model that embeds that text.")
    ] = None,
    protocol: Annotated[
        Protocol, typer.Option(help="most-recent leaves out the responses that it scores.")
    ] = Protocol.NEW_USER,
    seed: Annotated[int | None, _setting("The same seed gives the same model.")] = None,
    epochs: Annotated[int | None, _setting("At most so many passes over the data.")] = None,
    form: Annotated[str | None, _setting("DynEmb's form: concat or question.")] = None,
    cell: Annotated[str | None, _setting("DynEmb's cell: lstm, gru, rnn or attention.")] = None,
    more: Annotated[
        list[str] | None, _setting("Any other setting. Repeatable.", "--set", metavar="NAME=VALUE")
    ] = None,
    database: Database = None,
    tenant: Tenant = "default",
    as_json: Json = False,
    *,
    options: ReadOptions,
) -> None:
    """Train a model, and write it as a bundle or activate it."""
    from learntrace.formats import read_history, read_questions
    from learntrace.model.bundle import Bundle
    from learntrace_cli.refolding import after_change_of_model
    from learntrace_training import training
    from learntrace_training.evaluation.protocols import training_rows
    from learntrace_training.features import new_questions
    from learntrace_training.features.text import DEFAULT_ENCODER, embed_questions
    from learntrace_training.lifecycle.improve import fit_on_log, improve, read_log

    if activate and (files or protocol is not Protocol.NEW_USER):
        raise InvalidInputError(
            "--activate trains on the database, and takes no file or protocol. Import the file "
            "first, or train with --out and then run `learntrace models activate`."
        )
    destination = bundle or (None if activate else DEFAULT_OUT)
    check_destinations([destination], sources=[*(files or ()), *filter(None, [questions])])
    named = {"seed": seed, "epochs": epochs, "form": form, "cell": cell}
    given = named_values(more, "--set takes NAME=VALUE, such as --set width=64")
    settings: dict[str, object] = {name.replace("-", "_"): value for name, value in given.items()}
    settings |= {name: value for name, value in named.items() if value is not None}
    training.check_settings(model, settings, with_texts=bool(questions))
    if encoder and not questions:
        raise InvalidInputError("--encoder needs text to embed. Give --questions FILE too.")
    bank = read_questions(questions, options) if questions else None
    texts = None if bank is None else embed_questions(bank, encoder or DEFAULT_ENCODER)

    def fit(history: pl.DataFrame) -> Bundle:
        fitted = training.train(history, model, settings, texts=texts, say=err.print).bundle
        if bank is not None and texts and new_questions.takes_questions(fitted):
            return new_questions.add_questions(fitted, bank, texts)
        return fitted

    report: dict[str, Any] = {}
    if files:
        trained: Bundle | None = fit(training_rows(read_history(files, options), protocol))
    else:
        with open_tracer(database) as tracer:
            if activate:
                decision = improve(tracer, tenant, fit)
                trained, report = decision.candidate, decision.as_json()
                if decision.activated:
                    after_change_of_model(tracer, tenant)
            else:
                history = read_log(tracer, tenant)
                trained = fit_on_log(fit, training_rows(history, protocol))
    if trained:
        report["validation"] = trained.manifest.metrics
    if trained and destination:
        training.write_bundle(trained, destination)
        report["bundle"] = str(destination)
    if as_json:
        print_json(report)
    else:
        out.print(_as_text(report))


def _as_text(report: dict[str, Any]) -> str:
    lines = []
    if "validation" in report:
        figures = (f"{name} {value:.3f}" for name, value in report["validation"].items())
        lines.append(f"On the validation students: {', '.join(figures)}")
    if "bundle" in report:
        lines.append(f"Wrote {report['bundle']}")
    if "reason" in report:
        lines.append(report["reason"])
    return "\n".join(lines)
