"""Checks the numbers in the rules' settings."""

from math import inf
from numbers import Integral, Real

from learntrace.types.errors import InvalidInputError


def require_number(name: str, value: float, least: float, most: float = inf) -> None:
    _require(name, value, Real, "a number", least, most)


def require_count(name: str, value: int, least: int, most: float = inf) -> None:
    _require(name, value, Integral, "a whole number", least, most)


def _require(name: str, value: float, kind: type, noun: str, least: float, most: float) -> None:
    is_finite = isinstance(value, kind) and not isinstance(value, bool) and value < inf
    if not (is_finite and least <= value <= most):
        bounds = f"of at least {least:g}" if most == inf else f"from {least:g} to {most:g}"
        raise InvalidInputError(f"{name}: should be {noun} {bounds}")
