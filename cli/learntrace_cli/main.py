"""Gathers the commands, and turns learntrace's errors into one line and an exit status."""

import gc
import logging
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from learntrace.types.errors import LearntraceError
from learntrace_cli import commands
from learntrace_cli.options import err, out

EXTRA_OF_MODULE = {
    "fastapi": "server",
    "fastexcel": "files",
    "jinja2": "server",
    "matplotlib": "train",
    "pylti1p3": "server",
    "cryptography": "server",
    "onnx": "train",
    "onnxscript": "train",
    "polars": "files",
    "scipy": "train",
    "sentence_transformers": "text",
    "sklearn": "train",
    "starlette": "server",
    "torch": "train",
    "uvicorn": "server",
}

app = typer.Typer(
    help="Knowledge tracing for learning platforms.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        out.print(version("learntrace"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("learntrace").setLevel(logging.INFO)
    # In an outage kafka-python logs many lines a second. Our own line names the cause.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    # A batch is many short-lived objects without cycles, which the collector would keep scanning.
    gc.set_threshold(500_000)
    try:
        app()
    except (LearntraceError, ModuleNotFoundError) as error:
        err.print(f"Error: {_explain(error)}")
        sys.exit(1)


def _explain(error: Exception) -> str:
    cause = error.__cause__ or error
    if isinstance(cause, ModuleNotFoundError) and cause.name in EXTRA_OF_MODULE:
        extra = EXTRA_OF_MODULE[cause.name]
        if extra == "files" and sys.argv[1] in ("train", "evaluate", "add-questions", "report"):
            extra = "train"  # which includes it
        return f"this command needs {cause.name}. Install learntrace's `{extra}` extra."
    if isinstance(error, LearntraceError):
        return str(error)
    raise error
