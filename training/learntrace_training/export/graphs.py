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

    def update(
        self,
        student: Tensor,
        memory: Tensor,
        question: Tensor,
        key: Tensor,
        skills: Tensor,
        mask: Tensor,
        day: Tensor,
        gap: Tensor,
        skill_gaps: Tensor,
        outcome: Tensor,
    ) -> tuple[Tensor, ...]:
        *mine, state = student.unsqueeze(1).split_with_sizes(self.student_widths, -1)
        kept = memory.split_with_sizes(self.tracker.memory_widths, -1)
        prompt, reading, asked, familiar = self._ask(
            mine, kept, question, key, skills, mask, day, gap, skill_gaps
        )
        outcome = outcome.unsqueeze(1)
        logit, state = self.network.update(state.squeeze(1), asked, outcome)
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

    def predict(
        self,
        student: Tensor,
        memory: Tensor,
        question: Tensor,
        key: Tensor,
        skills: Tensor,
        mask: Tensor,
        day: Tensor,
        gap: Tensor,
        skill_gaps: Tensor,
    ) -> Tensor:
        students, questions = key.shape
        mine, state = student.split_with_sizes(
            [sum(self.tracker.student_widths), self.network.state_width], -1
        )
        mine = mine.unsqueeze(1).expand(-1, questions, -1).flatten(0, 1).unsqueeze(1)
        day, gap = (part.unsqueeze(1).expand(-1, questions) for part in (day, gap))
        _, reading, asked, familiar = self._ask(
            mine.split_with_sizes(self.tracker.student_widths, -1),
            memory.flatten(0, 1).split_with_sizes(self.tracker.memory_widths, -1),
            *(part.flatten(0, 1) for part in (question, key, skills, mask, day, gap, skill_gaps)),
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
        self,
        student: Parts,
        memory: Parts,
        question: Tensor,
        key: Tensor,
        skills: Tensor,
        mask: Tensor,
        day: Tensor,
        gap: Tensor,
        skill_gaps: Tensor,
    ) -> tuple[Prompt, Reading, Asked, Tensor]:
        ease, facts, known, question = question.unsqueeze(1).split_with_sizes(
            self.question_widths, -1
        )
        skill_ease, known_skills, skills = skills.split_with_sizes(self.skill_widths, -1)
        shares = (mask / mask.sum(-1, keepdim=True)).unsqueeze(1)
        key, day, gap = (part.reshape(-1, 1, 1) for part in (key, day, gap))
        prompt = Prompt(ease, facts, key, day, gap, skill_ease, skill_gaps.unsqueeze(-1), shares)
        reading = self.tracker.read(student, memory, prompt)
        features = self.tracker.features(student, memory, prompt, reading)
        asked = Asked(question, shares @ skills, features)
        return prompt, reading, asked, known + shares @ known_skills

    def _probability(self, logit: Tensor, tracked: Tensor, familiar: Tensor) -> Tensor:
        logit = logit.reshape(-1, 1, 1)
        if not self.network.knows_ids:
            return logit.sigmoid()
        return with_fallback(logit, tracked, familiar)
