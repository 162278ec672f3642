"""What each of the command's processes sets up, and its errors as one line and an exit status."""

import gc
import logging
import sys
from collections.abc import Callable
from typing import Any

from learntrace.types.errors import LearntraceError
from learntrace_cli.options import err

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


def as_a_command(work: Callable[..., object], *arguments: Any) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("learntrace").setLevel(logging.INFO)
    # What became of a file's rows is for the person who named it.
    reading = logging.getLogger("learntrace.formats")
    reading.handlers, reading.propagate = [logging.StreamHandler()], False
    # In an outage kafka-python logs many lines a second. Our own line names the cause.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    # A batch is many short-lived objects without cycles, which the collector would keep scanning.
    gc.set_threshold(500_000)
    try:
        work(*arguments)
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
