"""SemKT: an encoder-decoder transformer over the texts of questions."""

import torch
from torch import Tensor, nn

from learntrace.types.errors import InvalidInputError
from learntrace_training.features.new_questions import text_map
from learntrace_training.network import Asked, Context, Network
from learntrace_training.nn.attention import AttentionSettings, WindowAttention, interaction


class SemKt(Network):
    """The encoder reads answers in turn. The decoder attends from a question over its outputs.

    A question's row is a projection of its texts, then an ease of its own, which tells apart
    questions whose texts are the same or missing.
    """

    settings_type = AttentionSettings
    reads_texts = True
    features: Tensor

    def __init__(self, context: Context, settings: AttentionSettings) -> None:
        super().__init__(context, settings)
        data, texts, width = context.data, context.texts, settings.width
        if texts is None:
            raise InvalidInputError("The semkt model reads text. Give it with --questions FILE.")
        self.texts, self.questions, self.width = texts, data.catalog.questions, width
        if texts.embedded.keys().isdisjoint(self.questions):
            raise InvalidInputError("No question with responses has text. Do the ids match?")
        features = torch.from_numpy(texts.features(["", *self.questions]))
        self.register_buffer("features", features)
        self.of_texts = nn.Linear(features.shape[1], width, bias=False)
        self.ease = nn.Parameter(torch.zeros(data.question_count, 1))
        self.of_skill = nn.Parameter(0.1 * torch.randn(data.skill_count, width + 1))
        self.of_answer = nn.Linear(2 * (width + 1) + 1, width)
        self.encoder, self.decoder = WindowAttention(settings), WindowAttention(settings)
        self.head = nn.Linear(width, 1)
        self.state_widths = [self.encoder.state_width, self.decoder.state_width]
        self.state_width = sum(self.state_widths)

    def question_rows(self, ids: Tensor) -> Tensor:
        distinct, places = torch.unique(ids, return_inverse=True)
        rows = torch.cat([self.of_texts(self.features[distinct]), self.ease[distinct]], 1)
        return nn.functional.embedding(places, rows)

    def skill_table(self) -> Tensor:
        return self.of_skill

    def predict(self, state: Tensor, asked: Asked) -> Tensor:
        _, encoded = state.split_with_sizes(self.state_widths, -1)
        question = asked.question + asked.skills
        return self._logits(self.decoder.read(encoded, question[..., :-1]), question)

    def forward(self, state: Tensor, asked: Asked, outcome: Tensor) -> tuple[Tensor, Tensor]:
        answered, encoded = state.split_with_sizes(self.state_widths, -1)
        question = asked.question + asked.skills
        answers = self.of_answer(interaction(question, outcome))
        meanings, answered = self.encoder(answered, answers, answers)
        decoded, encoded = self.decoder(encoded, question[..., :-1], meanings)
        return self._logits(decoded, question), torch.cat([answered, encoded], -1)

    def extras(self) -> dict[str, bytes]:
        rows = self.question_rows(torch.arange(1, len(self.ease), device=self.ease.device))
        return text_map(self.texts, self.questions, rows.numpy(force=True))

    def _logits(self, decoded: Tensor, question: Tensor) -> Tensor:
        logits: Tensor = self.head(decoded).squeeze(-1) + question[..., -1]
        return logits


MODEL = SemKt
