"""Knowledge tracing for learning platforms: record each answer, and read back what to teach next.

Names are loaded on first use, so importing this costs the host almost nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from learntrace.errors import (
    BundleError,
    ConfigurationError,
    InvalidInputError,
    LearntraceError,
    OutcomeUnknownError,
    SchemaError,
    UnavailableError,
)

if TYPE_CHECKING:
    from learntrace.client import Client, connect
    from learntrace.inputs import Question, Response, Skill
    from learntrace.model.vocabulary import OVERALL
    from learntrace.results import Basis, Mastery, Prediction, Receipt
    from learntrace.tutoring.mastered import MasteryRule

_NAMES_BY_MODULE = {
    "client": ["Client", "connect"],
    "inputs": ["Question", "Response", "Skill"],
    "model.vocabulary": ["OVERALL"],
    "results": ["Basis", "Mastery", "Prediction", "Receipt"],
    "tutoring.mastered": ["MasteryRule"],
}

__all__ = [
    "OVERALL",
    "Basis",
    "BundleError",
    "Client",
    "ConfigurationError",
    "InvalidInputError",
    "LearntraceError",
    "Mastery",
    "MasteryRule",
    "OutcomeUnknownError",
    "Prediction",
    "Question",
    "Receipt",
    "Response",
    "SchemaError",
    "Skill",
    "UnavailableError",
    "connect",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # or type checkers would accept any misspelt name

    def __getattr__(name: str) -> Any:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                value = globals()[name] = getattr(import_module(f"learntrace.{module}"), name)
                return value
        raise AttributeError(f"module 'learntrace' has no attribute {name!r}")
