"""`learntrace add-questions`."""

from pathlib import Path
from typing import Annotated

import typer

from learntrace.formats.options import ReadOptions
from learntrace.types.wording import counted
from learntrace_cli.file_options import with_file_options
from learntrace_cli.options import check_destinations, out

app = typer.Typer()


@app.command("add-questions")
@with_file_options
def add_questions(
    bundle: Annotated[Path, typer.Argument(help="A semkt bundle.")],
    file: Annotated[Path, typer.Argument(help="A file with the questions' text.")],
    destination: Annotated[Path, typer.Option("--out", help="Where to write the new bundle.")],
    encoder: Annotated[
        str | None, typer.Option(help="Where the bundle's text encoder is, if it has moved.")
    ] = None,
    *,
    options: ReadOptions,
) -> None:
    """Give new questions predictions of their own from their text, without retraining."""
    from learntrace.formats import read_questions
    from learntrace.model.bundle import Bundle, read_bundle_file
    from learntrace_training.features import new_questions
    from learntrace_training.features.text import embed_questions
    from learntrace_training.training import write_bundle

    check_destinations([destination], sources=[bundle, file])
    old = Bundle.from_bytes(read_bundle_file(bundle))
    trained_with = new_questions.encoder_of(old)
    questions = read_questions(file, options)
    texts = embed_questions(questions, encoder or trained_with)
    new = new_questions.add_questions(old, questions, texts)
    write_bundle(new, destination)
    added = len(new.manifest.questions) - len(old.manifest.questions)
    out.print(f"Added {counted(added, 'question')}, and wrote {destination}")
    if added < len(questions):
        out.print(f"The other {len(questions) - added:,} are in the bundle already or have no text")
