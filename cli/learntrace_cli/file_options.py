"""The options of every command that reads a file of answers."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from learntrace.formats.options import Dates, DecimalMark, Ids, ReadOptions
from learntrace_cli.options import named_values

XAPI_SITE_HELP = "The xAPI homePage whose accounts are known by their bare name."
XAPI_VERB_HELP = "A further xAPI verb (its IRI) that marks an answer. Repeatable."


def _option(help_text: str, **more: Any) -> Any:
    return typer.Option(help=help_text, rich_help_panel="Reading files", **more)


def _read_options(
    column: Annotated[
        list[str] | None,
        _option(
            "Such as student=Pupil. An empty HEADER ignores the field.", metavar="FIELD=HEADER"
        ),
    ] = None,
    timezone: Annotated[
        str | None, _option("The zone of times that name none. Default: UTC.")
    ] = None,
    dates: Annotated[Dates | None, _option("How to read 01/02/2024, or plain numbers.")] = None,
    decimal_mark: Annotated[DecimalMark | None, _option("How to read 1,234 and 1.234.")] = None,
    encoding: Annotated[str, _option("Such as cp1252 or utf-16.")] = ReadOptions.encoding,
    sheet: Annotated[str | None, _option("The sheet of a workbook.")] = None,
    max_score: Annotated[float | None, _option("Full marks, where no column gives them.")] = None,
    skill_separator: Annotated[
        str | None, _option("Between the skills in one cell. Default: |")
    ] = None,
    ids: Annotated[Ids | None, _option("Whether the id 13.0 is the whole number 13.")] = None,
    student: Annotated[str | None, _option("Whose answers, where no column says.")] = None,
    live_slot: Annotated[
        list[int] | None, _option("A slot of a Moodle quiz that is sent live. Repeatable.")
    ] = None,
    source: Annotated[
        str | None, _option("A name for this data. Under another name, rows are other attempts.")
    ] = None,
    quiz: Annotated[
        str | None, _option("An id for the quiz, to put before its questions' ids.")
    ] = None,
    kc_model: Annotated[str | None, _option("The DataShop KC model that gives the skills.")] = None,
    xapi_site: Annotated[str | None, _option(XAPI_SITE_HELP, envvar="LEARNTRACE_XAPI_SITE")] = None,
    xapi_verb: Annotated[list[str] | None, _option(XAPI_VERB_HELP)] = None,
) -> ReadOptions:
    usage = "--column takes FIELD=HEADER, such as --column student=Pupil"
    return ReadOptions(
        columns=named_values(column, usage),
        timezone=timezone,
        dates=dates,
        decimal_mark=decimal_mark,
        encoding=encoding,
        sheet=sheet,
        max_score=max_score,
        skill_separator=skill_separator,
        ids=ids,
        student=student,
        live_slots=tuple(live_slot or ()),
        source=source,
        quiz=quiz,
        kc_model=kc_model,
        xapi_site=xapi_site,
        xapi_verbs=tuple(xapi_verb or ()),
    )


def with_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options above, and passes them to it as `options: ReadOptions`."""
    shared = inspect.signature(_read_options).parameters
    own = inspect.signature(command).parameters

    @functools.wraps(command)
    def run(**given: Any) -> None:
        options = _read_options(**{name: given.pop(name) for name in shared})
        command(**given, options=options)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in {**own, **shared}.items()
        if name != "options"
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
