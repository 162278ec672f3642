"""The tracker with no ids, so that it suits any question bank. One ships with the package."""

from learntrace_training.models.elo import Elo


class Starter(Elo):
    knows_ids = False


MODEL = Starter
