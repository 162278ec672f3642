"""A tracker and a network, joined into the three functions of the graph contract."""

import torch
from torch import Tensor, nn

from learntrace_training.features.tracker import Parts, Prompt, Reading, Tracker
from learntrace_training.network import Asked, Network


def with_fallback(logit: Tensor, tracked: Tensor, familiar: Tensor) -> Tensor:
    """Probabilities. Where neither the question nor any of its skills is known, the tracker's."""
    return torch.where(familiar > 0, logit, tracked).sigmoid()


class Graphs(nn.Module):
    """Rows of the tables are the tracker's facts, then 1 if the id is known, then the network's."""

    def __init__(
        self,
        tracker: Tracker,
        network: Network,
        question_widths: list[int],
        skill_widths: list[int],
    ) -> None:
        super().__init__()
        self.tracker, self.network = tracker, network
        self.question_widths, self.skill_widths = question_widths, skill_widths
        self.student_widths = [*tracker.student_widths, network.state_width]

    def update(self, student: Tensor, memory: Tensor, outcome: Tensor, **put: Tensor) -> Parts:
        *mine, state = student.unsqueeze(1).split_with_sizes(self.student_widths, -1)
        kept = memory.split_with_sizes(self.tracker.memory_widths, -1)
        prompt, reading, asked, familiar = self._ask(mine, kept, put)
        outcome = outcome.unsqueeze(1)
        logit, state = self.network(state.squeeze(1), asked, outcome)
        mine, moved = self.tracker.step(
            mine, kept, prompt, reading, outcome.split_with_sizes([1, 1, 1], -1)
        )
        return (
            self._probability(logit, reading.logit, familiar).reshape(-1),
            torch.cat([*mine, state.unsqueeze(1)], -1).squeeze(1),
            torch.cat(moved, -1),
            self.tracker.level(mine[0], moved[0], prompt.skill_ease).sigmoid().squeeze(-1),
            moved[2].squeeze(-1),
        )

    def predict(self, student: Tensor, memory: Tensor, **put: Tensor) -> Tensor:
        students, questions = put["key"].shape
        mine, state = student.split_with_sizes(
            [sum(self.tracker.student_widths), self.network.state_width], -1
        )
        mine = mine.unsqueeze(1).expand(-1, questions, -1).flatten(0, 1).unsqueeze(1)
        put |= {name: put[name].unsqueeze(1).expand(-1, questions) for name in ("day", "gap")}
        _, reading, asked, familiar = self._ask(
            mine.split_with_sizes(self.tracker.student_widths, -1),
            memory.flatten(0, 1).split_with_sizes(self.tracker.memory_widths, -1),
            {name: part.flatten(0, 1) for name, part in put.items()},
        )
        asked = Asked._make(part.reshape(students, questions, part.shape[-1]) for part in asked)
        logit = self.network.predict(state, asked)
        return self._probability(logit, reading.logit, familiar).reshape(students, questions)

    def mastery(
        self, student: Tensor, memory: Tensor, skills: Tensor, gap: Tensor, skill_gaps: Tensor
    ) -> tuple[Tensor, Tensor]:
        mine = student.unsqueeze(1).split_with_sizes(self.student_widths, -1)
        kept = memory.split_with_sizes(self.tracker.memory_widths, -1)
        level, _ = self.tracker.recall(mine, kept, skills[..., :1], skill_gaps.unsqueeze(-1))
        return level.sigmoid().squeeze(-1), kept[2].squeeze(-1)

    def _ask(
        self, student: Parts, memory: Parts, put: dict[str, Tensor]
    ) -> tuple[Prompt, Reading, Asked, Tensor]:
        """`put` has the inputs that describe the question."""
        row = put["question"].unsqueeze(1)
        ease, facts, known, question = row.split_with_sizes(self.question_widths, -1)
        skill_ease, known_skills, skills = put["skills"].split_with_sizes(self.skill_widths, -1)
        shares = (put["mask"] / put["mask"].sum(-1, keepdim=True)).unsqueeze(1)
        key, day, gap = (put[name].reshape(-1, 1, 1) for name in ("key", "day", "gap"))
        skill_gaps = put["skill_gaps"].unsqueeze(-1)
        prompt = Prompt(ease, facts, key, day, gap, skill_ease, skill_gaps, shares)
        reading = self.tracker.read(student, memory, prompt)
        features = self.tracker.features(student, memory, prompt, reading)
        asked = Asked(question, shares @ skills, features)
        return prompt, reading, asked, known + shares @ known_skills

    def _probability(self, logit: Tensor, tracked: Tensor, familiar: Tensor) -> Tensor:
        logit = logit.reshape(-1, 1, 1)
        if not self.network.knows_ids:
            return logit.sigmoid()
        return with_fallback(logit, tracked, familiar)
