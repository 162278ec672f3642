"""What a model must provide. One loop trains every model, and one path exports it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from learntrace_training.data.dataset import Dataset
from learntrace_training.features.text import QuestionTexts
from learntrace_training.features.tracker import Tracker
from learntrace_training.settings import Settings


class Asked(NamedTuple):
    """Questions put to S students: T in turn, or Q to choose from. Each is [S, T or Q, width]."""

    question: Tensor  # from `question_rows`
    skills: Tensor  # the mean of the `skill_table` rows of the question's skills
    features: Tensor  # from the tracker; [..., 0] is its logit


@dataclass(frozen=True)
class Context:
    """What a model is built from."""

    data: Dataset
    features: Tensor  # [N, width]
    texts: QuestionTexts | None
    say: Callable[[str], None]


class Network(nn.Module):
    """A model, without its tracker. A subclass takes a `Context` and its own settings.

    Its state is a row of `state_width` numbers per student, zeros at first. Parameters that need
    gradients are trained by the loop; a model that has none fits itself in its constructor, from
    the responses in `data.training`. Per-id numbers go through `question_rows` and `skill_table`,
    whose row 0 stands for unknown ids. The other methods are exported to ONNX, so they must not
    branch on S or Q.
    """

    settings_type: ClassVar[type[Settings]] = Settings
    tracker_type: ClassVar[type[Tracker]] = Tracker
    knows_ids: ClassVar[bool] = True
    reads_texts: ClassVar[bool] = False
    state_width: int = 1

    def __init__(self, context: Context, settings: Settings) -> None:
        super().__init__()

    def question_rows(self, ids: Tensor) -> Tensor:
        """[..., width] for rows of the question table."""
        return torch.zeros(*ids.shape, 1, device=ids.device)

    def skill_table(self) -> Tensor | None:
        """[skills, width], if the model has anything per skill."""
        return None

    def predict(self, state: Tensor, asked: Asked) -> Tensor:
        """[S, Q] logits of a right answer to each question, if it came next."""
        raise NotImplementedError

    def forward(self, state: Tensor, asked: Asked, outcome: Tensor) -> tuple[Tensor, Tensor]:
        """[S, T] logits, each from the answers before it alone, and the state after all T.

        `outcome` is [S, T, 3]: score, duration and hints. Shorter runs are padded at the end, and
        their final state is not used. As it stands, this suits a model that has no state.
        """
        return self.predict(state, asked), state

    def extras(self) -> dict[str, bytes]:
        """Files to keep in the bundle for training tools."""
        return {}
