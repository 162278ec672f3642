"""Prerequisites must leave somewhere to start."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from learntrace.types.errors import InvalidInputError
from learntrace.types.inputs import Skill


def require_no_cycle(skills: Mapping[str, Skill]) -> None:
    try:
        TopologicalSorter({id_: one.prerequisites or () for id_, one in skills.items()}).prepare()
    except CycleError as error:
        cycle = " needs ".join(map(repr, reversed(error.args[1])))
        message = f"prerequisites: {cycle}. Remove one to break the cycle."
        raise InvalidInputError(message) from error
