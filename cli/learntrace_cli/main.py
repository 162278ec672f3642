"""Gathers the commands."""

import pkgutil
from importlib import import_module
from typing import Annotated

import typer

from learntrace_cli import commands
from learntrace_cli.options import out
from learntrace_cli.running import as_a_command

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
    as_a_command(app)
