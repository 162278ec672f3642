"""One file per model. `--model mf-online` is the `MODEL` of mf_online.py."""

import pkgutil
from importlib import import_module

from learntrace.types.errors import InvalidInputError
from learntrace_training.network import Network


def model_names() -> list[str]:
    return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))


def find_model(name: str) -> type[Network]:
    if name not in model_names():
        raise InvalidInputError(
            f"There is no model called {name!r}. Choose one of: {', '.join(model_names())}."
        )
    model: type[Network] = import_module(f"{__name__}.{name.replace('-', '_')}").MODEL
    return model
