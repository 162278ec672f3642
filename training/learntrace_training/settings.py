"""What can be set when training. A model adds its own settings in a subclass."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter

from learntrace.types import fields
from learntrace.types.errors import InvalidInputError

type Share = Annotated[float, Field(ge=0, lt=1)]
type Width = Annotated[int, Field(ge=1, le=4096)]


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    seed: int = Field(default=0, ge=0, lt=2**32)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    epochs: int = Field(default=40, ge=1, description="At most this many passes over the data.")
    patience: int = Field(default=3, ge=1, description="Stop after so many passes without gain.")
    learning_rate: float = Field(default=3e-3, gt=0, le=1)
    weight_decay: float = Field(default=0.01, ge=0)
    batch: int = Field(default=2048, ge=1, description="Responses per gradient step.")
    span: int = Field(default=64, ge=1, description="Answers that a gradient reaches back over.")
    averaging: float = Field(default=1.0, ge=0, description="Passes to average the weights over.")
    id_dropout: Share = Field(default=0.05, description="How often a question's vector is hidden.")
    obscured: Share = Field(default=0.02, description="Responses trained on without ids or times.")

    @classmethod
    def parse(cls, values: Mapping[str, object]) -> Self:
        if unknown := sorted(values.keys() - cls.model_fields.keys()):
            raise InvalidInputError(
                f"This model has no setting {unknown[0]!r}. It has: {', '.join(cls.model_fields)}."
            )
        return fields.checked(TypeAdapter(cls), values, "setting")
