"""One method of a module as an ONNX graph, through torch's exporter."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

OPSET = 18
# The exporter notes the source file and the stack of every node in these.
_NOTES = ("doc_string", "metadata_props")


def onnx_graph(
    module: nn.Module,
    method: str,
    examples: dict[str, Tensor],
    axes: dict[str, str],
    outputs: list[str],
) -> bytes:
    """`axes` has a letter for each leading axis of an input that may vary in length."""
    # Axes that share a letter must share a symbol, or the exporter cannot tell that they are equal.
    lengths = {letter: torch.export.Dim(letter, min=1) for letter in "".join(axes.values())}
    shapes = tuple({at: lengths[letter] for at, letter in enumerate(axes[x])} for x in examples)
    with _quiet():
        program = torch.onnx.export(
            _Method(module, method, list(examples)).eval(),
            tuple(examples.values()),
            input_names=list(examples),
            output_names=outputs,
            dynamic_shapes=(shapes,),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    _strip_notes(model)
    content: bytes = model.SerializeToString()
    return content


class _Method(nn.Module):
    def __init__(self, module: nn.Module, name: str, inputs: list[str]) -> None:
        super().__init__()
        self.module, self.name, self.inputs = module, name, inputs

    def forward(self, *inputs: Tensor) -> object:
        return getattr(self.module, self.name)(**dict(zip(self.inputs, inputs, strict=True)))


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of things that no user can act on, such as a missing torchvision."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def _strip_notes(message: Any) -> None:
    """From a protobuf message and all within it, so that no local path ships in a bundle."""
    for field, value in message.ListFields():
        if field.name in _NOTES:
            message.ClearField(field.name)
        elif field.message_type:
            for part in value if field.is_repeated else [value]:
                _strip_notes(part)
