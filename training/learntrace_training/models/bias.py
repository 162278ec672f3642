"""Each question's mean score, whoever the student is."""

import numpy as np
import torch
from torch import Tensor

from learntrace_training.network import Asked, Context, Network
from learntrace_training.settings import Settings

# Every question also gets this many average responses, so that no prediction is 0 or 1.
PRIOR_RESPONSES = 2


class Bias(Network):
    logit: Tensor

    def __init__(self, context: Context, settings: Settings) -> None:
        super().__init__(context, settings)
        data = context.data
        question, score = data.steps.question[data.training], data.score[data.training]
        overall = (score.sum() + 1) / (len(score) + 2)
        earned = np.bincount(question, score, data.question_count) + PRIOR_RESPONSES * overall
        tries = np.bincount(question, minlength=data.question_count) + PRIOR_RESPONSES
        self.register_buffer("logit", torch.from_numpy(earned / tries).logit().float()[:, None])

    def question_rows(self, ids: Tensor) -> Tensor:
        return self.logit[ids]

    def predict(self, state: Tensor, asked: Asked) -> Tensor:
        return asked.question.squeeze(-1)


MODEL = Bias
