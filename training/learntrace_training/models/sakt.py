"""Self-attentive knowledge tracing: the question at hand attends over the latest answers."""

from torch import Tensor, nn

from learntrace_training.network import Asked, Context
from learntrace_training.nn.attention import AttentionSettings, WindowAttention, interaction
from learntrace_training.nn.id_vectors import IdNetwork, Ids


class SaktSettings(AttentionSettings, frozen=True):
    ids: Ids = "both"


class Sakt(IdNetwork):
    settings_type = SaktSettings

    def __init__(self, context: Context, settings: SaktSettings) -> None:
        width = settings.width
        super().__init__(context, settings, settings.ids, width)
        self.of_answer = nn.Linear(2 * width + 1, width)
        self.attention, self.head = WindowAttention(settings), nn.Linear(width, 1)
        self.state_width = self.attention.state_width

    def predict(self, state: Tensor, asked: Asked) -> Tensor:
        logits: Tensor = self.head(self.attention.read(state, self.vector(asked)))
        return logits.squeeze(-1)

    def forward(self, state: Tensor, asked: Asked, outcome: Tensor) -> tuple[Tensor, Tensor]:
        question = self.vector(asked)
        answers = self.of_answer(interaction(question, outcome))
        found, state = self.attention(state, question, answers)
        return self.head(found).squeeze(-1), state


MODEL = Sakt
