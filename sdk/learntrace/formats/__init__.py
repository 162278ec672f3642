"""Files in and out. All but `ReadOptions` needs the `files` extra, and loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from learntrace.formats.options import ReadOptions
from learntrace.types.errors import ConfigurationError

if TYPE_CHECKING:
    from learntrace.formats.history import read_history
    from learntrace.formats.questions import read_questions
    from learntrace.formats.writing import write_csv

__all__ = ["ReadOptions", "read_history", "read_questions", "write_csv"]

_MODULE_OF = {"read_history": "history", "read_questions": "questions", "write_csv": "writing"}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    except ModuleNotFoundError as error:
        raise ConfigurationError(
            f"{name} needs {error.name}. Install learntrace's `files` extra."
        ) from error
