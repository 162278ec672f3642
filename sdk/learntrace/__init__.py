"""Knowledge tracing for learning platforms: record each answer, and read back what to teach next.

Names are loaded on first use, so importing this costs the host almost nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from learntrace.types.errors import (
    BundleError,
    ConfigurationError,
    InvalidInputError,
    LearntraceError,
    OutcomeUnknownError,
    SchemaError,
    UnavailableError,
)

if TYPE_CHECKING:
    from learntrace.client.asynchronous import AsyncClient
    from learntrace.client.connecting import connect_async
    from learntrace.client.synchronous import Client, connect
    from learntrace.model.vocabulary import OVERALL
    from learntrace.tutoring.choice import QuestionRule
    from learntrace.tutoring.history import MasteryChange
    from learntrace.tutoring.mastered import MasteryRule
    from learntrace.tutoring.recommendation import Reason, Recommendation
    from learntrace.tutoring.stuck import Stuck, StuckRule
    from learntrace.types.inputs import Question, Response, Skill
    from learntrace.types.results import Basis, Mastery, Prediction, Receipt
    from learntrace.xapi.batch import StatementReceipt

_NAMES_BY_MODULE = {
    "client.synchronous": ["Client", "connect"],
    "client.asynchronous": ["AsyncClient"],
    "client.connecting": ["connect_async"],
    "xapi.batch": ["StatementReceipt"],
    "types.inputs": ["Question", "Response", "Skill"],
    "model.vocabulary": ["OVERALL"],
    "types.results": ["Basis", "Mastery", "Prediction", "Receipt"],
    "tutoring.choice": ["QuestionRule"],
    "tutoring.history": ["MasteryChange"],
    "tutoring.mastered": ["MasteryRule"],
    "tutoring.recommendation": ["Reason", "Recommendation"],
    "tutoring.stuck": ["Stuck", "StuckRule"],
}

__all__ = [
    "OVERALL",
    "AsyncClient",
    "Basis",
    "BundleError",
    "Client",
    "ConfigurationError",
    "InvalidInputError",
    "LearntraceError",
    "Mastery",
    "MasteryChange",
    "MasteryRule",
    "OutcomeUnknownError",
    "Prediction",
    "Question",
    "QuestionRule",
    "Reason",
    "Receipt",
    "Recommendation",
    "Response",
    "SchemaError",
    "Skill",
    "StatementReceipt",
    "Stuck",
    "StuckRule",
    "UnavailableError",
    "connect",
    "connect_async",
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
