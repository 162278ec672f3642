"""A tracker and a network, joined into the three functions of the graph contract."""

from math import log
from typing import NamedTuple

import torch
from torch import Tensor, nn

from learntrace.model.runtime import MASTERY_INPUTS
from learntrace_training.features.tracker import Parts, Prompt, Reading, Recall, Tracker
from learntrace_training.network import Asked, Network
from learntrace_training.nn.mastery import MasteryHead

_PUT = ["student", "memory", "question", "key", "skills", "mask", "day", "gap", "skill_gaps"]
INPUTS = {
    "update": [*_PUT, "outcome"],
    "predict": _PUT,
    "mastery": MASTERY_INPUTS,
}
# Mastery moves at least this share of the way that the tracker's rating does.
LEAST_MOVE = 0.01
# What is left of an offset after an answer on another skill.
OFFSET_DECAY = 0.7


class Recalled(NamedTuple):
    """What mastery is worked out from."""

    student: Tensor
    memory: Tensor
    rested: Tensor  # the tracker's logit as of the last answer
    lost: Tensor  # of that, since then
    skill_gaps: Tensor


def with_fallback(logit: Tensor, tracked: Tensor, familiar: Tensor) -> Tensor:
    """Probabilities. Where neither the question nor any of its skills is known, the tracker's."""
    return torch.where(familiar > 0, logit, tracked).sigmoid()


class Graphs(nn.Module):
    """Rows of the tables are the tracker's facts, then 1 if the id is known, then the network's.

    A skill's row ends with the mastery head's part, and its memory with an offset and its age.
    """

    def __init__(
        self,
        tracker: Tracker,
        network: Network,
        question_widths: list[int],
        skill_widths: list[int],
        skills: int,
    ) -> None:
        super().__init__()
        self.tracker, self.network, self.question_widths = tracker, network, question_widths
        self.student_widths = [*tracker.student_widths, network.state_width]
        self.memory_widths = [*tracker.memory_widths, 2]
        self.head = None
        if network.knows_ids:
            parts = (
                [torch.zeros(width) for width in own]
                for own in (tracker.student_widths, tracker.memory_widths)
            )
            student, memory = (len(torch.cat([*own])) for own in tracker.summary(*parts))
            self.head = MasteryHead(student + network.state_width, memory, skills)
        self.skill_widths = [*skill_widths, self.head.skill_table.shape[1] if self.head else 1]

    def update(self, student: Tensor, memory: Tensor, outcome: Tensor, **put: Tensor) -> Parts:
        old = student.unsqueeze(1).split_with_sizes(self.student_widths, -1)
        *kept, _ = memory.split_with_sizes(self.memory_widths, -1)
        prompt, reading, asked, familiar = self._ask(old[:-1], kept, put)
        outcome = outcome.unsqueeze(1)
        logit, state = self.network(old[-1].squeeze(1), asked, outcome)
        parts = outcome.split_with_sizes([1, 1, 1], -1)
        mine, moved = self.tracker.step(old[:-1], kept, prompt, reading, parts)
        new = [*mine, state.unsqueeze(1)]

        # A network may move the wrong way. The offset holds mastery back until it has caught up.
        skills, ease = put["skills"], prompt.skill_ease
        before = self._logit(
            self._recalled(old, kept, ease, reading.recall, prompt.skill_gaps), skills
        )
        free = self._logit(self._recalled(new, moved, ease), skills)
        move = moved[0] - reading.recall.rating
        bound = before + _offset(student, memory) + LEAST_MOVE * move
        rises = move + (parts[0] - 0.5) * 1e-6 > 0  # the score decides once a rating is at its end
        after = torch.where(rises, free.maximum(bound), free.minimum(bound))
        return (
            self._probability(logit, reading.logit, familiar).reshape(-1),
            torch.cat(new, -1).squeeze(1),
            torch.cat([*moved, after - free, mine[1].expand_as(after)], -1),
            after.sigmoid().squeeze(-1),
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
            memory.flatten(0, 1).split_with_sizes(self.memory_widths, -1)[:-1],
            {name: part.flatten(0, 1) for name, part in put.items()},
        )
        asked = Asked._make(part.reshape(students, questions, part.shape[-1]) for part in asked)
        logit = self.network.predict(state, asked)
        return self._probability(logit, reading.logit, familiar).reshape(students, questions)

    def mastery(self, **inputs: Tensor) -> Parts:
        memory = inputs["memory"]
        logit = self._logit(self.recalled(**inputs), inputs["skills"])
        return (logit + _offset(inputs["student"], memory)).sigmoid().squeeze(-1), memory[..., 2]

    def recalled(
        self, student: Tensor, memory: Tensor, skills: Tensor, gap: Tensor, skill_gaps: Tensor
    ) -> Recalled:
        mine = student.unsqueeze(1).split_with_sizes(self.student_widths, -1)
        kept = memory.split_with_sizes(self.memory_widths, -1)[:-1]
        ease, skill_gaps = skills[..., :1], skill_gaps.unsqueeze(-1)
        recall = self.tracker.recall(mine, kept, ease, gap.reshape(-1, 1, 1), skill_gaps)
        return self._recalled(mine, kept, ease, recall, skill_gaps)

    def _recalled(
        self,
        student: Parts,
        memory: Parts,
        ease: Tensor,
        recall: Recall | None = None,
        skill_gaps: Tensor | None = None,
    ) -> Recalled:
        rested = self.tracker.rested(student, memory, ease)
        lost = rested - recall.level - recall.form if recall else torch.zeros_like(rested)
        mine, kept = self.tracker.summary(student[:-1], memory)
        joined = torch.cat([*mine, student[-1]], -1), torch.cat([*kept], -1)
        return Recalled(*joined, rested, lost, lost if skill_gaps is None else skill_gaps)

    def _logit(self, recalled: Recalled, skills: Tensor) -> Tensor:
        """Of mastery. As with predictions, a skill that is new to the model gets the tracker's."""
        student, memory, rested, lost, skill_gaps = recalled
        if self.head is None:
            return rested - lost
        _, known, _, own = skills.split_with_sizes(self.skill_widths, -1)
        change = self.head(student, memory, own, lost, skill_gaps)
        return rested + torch.where(known > 0, change, -lost)

    def _ask(
        self, student: Parts, memory: Parts, put: dict[str, Tensor]
    ) -> tuple[Prompt, Reading, Asked, Tensor]:
        """`put` has the inputs that describe the question."""
        row = put["question"].unsqueeze(1)
        ease, facts, known, question = row.split_with_sizes(self.question_widths, -1)
        skill_ease, known_skills, skills, _ = put["skills"].split_with_sizes(self.skill_widths, -1)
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


def _offset(student: Tensor, memory: Tensor) -> Tensor:
    answers_since = student[:, None, 1:2] - memory[..., -1:]
    return memory[..., -2:-1] * (answers_since * log(OFFSET_DECAY)).exp()
