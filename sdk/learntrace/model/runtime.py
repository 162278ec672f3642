"""Steps and reads student states with a bundle's graphs, knowing nothing of what is in them."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from itertools import batched, groupby
from typing import Any

import numpy as np

from learntrace.model.bundle import Bundle, Floats, damaged
from learntrace.model.state import Answer, SkillState, State
from learntrace.model.steps import (
    UNKNOWN,
    Ints,
    Steps,
    day_of,
    gap_between,
    narrow_waves,
    pad,
    take_steps,
)
from learntrace.model.vocabulary import KnownQuestion, Vocabulary
from learntrace.types.errors import BundleError

# onnxruntime reports to its maker unless told otherwise before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

# Rows per graph call: enough to spread its fixed cost, few enough to stay in the CPU's cache.
ROWS_PER_CALL = 512
OUTPUTS = {
    "update": ["probability", "new_student", "new_memory", "mastery"],
    "predict": ["probability"],
    "mastery": ["mastery"],
}
MASTERY_INPUTS = ["student", "memory", "skills", "gap", "skill_gaps"]
# How ONNX names the file that holds a tensor: the key "location", as protobuf writes it.
_EXTERNAL_DATA = b"\x0a\x08location\x12"


class Graph:
    """Loaded on first use: a worker with many tenants' models never reads with them."""

    def __init__(self, content: bytes, outputs: list[str]) -> None:
        if _EXTERNAL_DATA in content:
            raise BundleError(
                "A graph of the bundle takes data from other files, which could be any file on "
                "this host. Export it with its weights inside."
            )
        self._content, self._outputs = content, outputs

    def __call__(self, **inputs: Floats) -> list[Floats]:
        session, names = self._loaded
        outputs: list[Floats] = session.run(self._outputs, {name: inputs[name] for name in names})
        return outputs

    @cached_property
    def _loaded(self) -> tuple[Any, list[str]]:
        options = onnxruntime.SessionOptions()
        # Without a thread pool a session survives a fork, and leaves the host's cores alone.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.load_model_format", "ONNX")
        # However a graph spells a file's name, nothing is found under this.
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", os.devnull
        )
        session = onnxruntime.InferenceSession(self._content, options, ["CPUExecutionProvider"])
        return session, [node.name for node in session.get_inputs()]


class Runner:
    """Three functions that meet the graph contract, with their tables."""

    def __init__(self, bundle: Bundle, graphs: Mapping[str, Callable[..., list[Floats]]]) -> None:
        self.manifest = manifest = bundle.manifest
        self.vocabulary = Vocabulary(manifest.questions, manifest.skills, manifest.question_skills)
        self._questions, self._skills = bundle.question_table, bundle.skill_table
        self._update, self._predict, self._mastery = (graphs[name] for name in OUTPUTS)

    def update(self, states: Sequence[State], runs: Sequence[Sequence[Answer]]) -> Floats:
        """Folds each run of answers into its state, in place.

        Returns the probability that was predicted before each answer, student after student.
        """
        return self.run_steps(states, take_steps(self.vocabulary, states, runs))

    def moves(self, states: Sequence[State], steps: Steps) -> Floats:
        """Takes the steps, and gives [2, N, K]: each skill's mastery just before and after each."""
        before, every = np.zeros_like(steps.mastery), np.arange(len(steps.key))
        waves = (
            (every[step], {name: inputs[name].copy() for name in MASTERY_INPUTS})
            for step, inputs in self._waves(states, steps)
        )
        # No step waits for these, so small waves share a call.
        for width, alike in groupby(waves, lambda wave: wave[1]["memory"].shape[1]):
            for some in batched(alike, -(-ROWS_PER_CALL // len(states)), strict=False):
                rows, asked = zip(*some, strict=True)
                joined = {name: np.concat([one[name] for one in asked]) for name in MASTERY_INPUTS}
                before[np.concat(rows), :width] = self._mastery(**joined)[0]
        return np.stack([before, steps.mastery])

    def run_steps(self, states: Sequence[State], steps: Steps) -> Floats:
        """`update`, for a caller that has a use for the steps too."""
        for _ in self._waves(states, steps):
            pass
        return steps.forecast

    def _waves(
        self, states: Sequence[State], steps: Steps
    ) -> Iterator[tuple[Ints | slice, dict[str, Floats]]]:
        """Yields each wave's steps and inputs, just before it takes them."""
        students = self._students(states)
        memory = self._memories([None, *steps.slot_states])
        mastery = np.empty(len(memory), np.float32)
        mask = (steps.slots > 0).astype(np.float32)
        for who, step, width in narrow_waves(steps, ROWS_PER_CALL):
            own = step, slice(width)
            slots = steps.slots[own]
            inputs = {
                "student": students[who],
                "memory": memory.take(slots, 0),
                "question": self._questions.take(steps.question[step], 0),
                "key": steps.key[step],
                "skills": self._skills.take(steps.skills[own], 0),
                "mask": mask[own],
                "day": steps.day[step],
                "gap": steps.gap[step],
                "skill_gaps": steps.skill_gaps[own],
                "outcome": steps.outcome[step],
            }
            yield step, inputs
            outputs = self._update(**inputs)
            steps.forecast[step], students[who], memory[slots], mastery[slots] = outputs
            steps.mastery[own] = outputs[-1]
            memory[0] = 0
        if not np.isfinite(steps.forecast.sum() + mastery[1:].sum()):
            raise ValueError("its graphs give numbers that are not finite")
        for state, student in zip(states, map(np.ndarray.tobytes, students), strict=True):
            state.student = student
        for skill, row, level in zip(
            steps.slot_states,
            map(np.ndarray.tobytes, memory[1:]),
            mastery[1:].tolist(),
            strict=True,
        ):
            skill.memory, skill.probability = row, level

    def predict(
        self, states: Sequence[State], questions: Sequence[KnownQuestion], now: float | None
    ) -> Floats:
        """Each student's chance of answering each question right: [students, questions]."""
        probability = np.empty((len(states), len(questions)), np.float32)
        students, gaps = self._students(states), _gaps(states, now)
        for first in range(0, len(questions), ROWS_PER_CALL):
            some = questions[first : first + ROWS_PER_CALL]
            slots: dict[str, int] = {}
            per_skill: list[int] = []
            per_question: list[int] = []
            for row, key, skills, skill_rows, _ in some:
                per_question += (len(skills), row, key)
                for skill, skill_row in zip(skills, skill_rows, strict=True):
                    per_skill += (slots.setdefault(skill, len(slots) + 1), skill_row, 1)
            asked = np.array(per_question).reshape(1, -1, 3).repeat(len(states), 0)
            tags = pad(np.array(per_skill, np.int64).reshape(-1, 3), asked[0, :, 0])
            tags = tags[None].repeat(len(states), 0)
            known = [state.skills.get(skill) for state in states for skill in ("", *slots)]
            at = tags[..., 0] + np.arange(0, len(known), len(slots) + 1)[:, None, None]
            (probability[:, first : first + ROWS_PER_CALL],) = self._predict(
                student=students,
                memory=self._memories(known).take(at, 0),
                question=self._questions.take(asked[..., 1], 0),
                key=asked[..., 2].astype(np.float32),
                skills=self._skills.take(tags[..., 1], 0),
                mask=tags[..., 2].astype(np.float32),
                day=np.full(len(states), day_of(now), np.float32),
                gap=gaps,
                skill_gaps=_gaps(known, now).take(at),
            )
        return probability

    def mastery(
        self, states: Sequence[State], skills: Sequence[Sequence[str]], now: float | None
    ) -> Floats:
        """The mastery of each student's own list of skills: [students, longest list]."""
        if not any(skills):
            return np.empty((len(states), 0), np.float32)
        return self._mastery(**self.mastery_inputs(states, skills, now))[0]

    def mastery_inputs(
        self, states: Sequence[State], skills: Sequence[Sequence[str]], now: float | None
    ) -> dict[str, Floats]:
        shape = len(states), max(map(len, skills))
        padded = [[*names, *[""] * (shape[1] - len(names))] for names in skills]
        known = [
            state.skills.get(name)
            for state, names in zip(states, padded, strict=True)
            for name in names
        ]
        rows = [self.vocabulary.skill_rows.get(name, 0) for names in padded for name in names]
        return {
            "student": self._students(states),
            "memory": self._memories(known).reshape(*shape, self.manifest.memory_width),
            "skills": self._skills.take(rows, 0).reshape(*shape, self._skills.shape[1]),
            "gap": _gaps(states, now),
            "skill_gaps": _gaps(known, now).reshape(shape),
        }

    def _students(self, states: Sequence[State]) -> Floats:
        return _stack([state.student for state in states], self.manifest.student_width)

    def _memories(self, skills: Sequence[SkillState | None]) -> Floats:
        rows = [skill.memory if skill else b"" for skill in skills]
        return _stack(rows, self.manifest.memory_width)


class Model(Runner):
    """A loaded bundle. It is safe to share between threads."""

    def __init__(self, content: bytes, *, tried: bool = False) -> None:
        bundle = Bundle.from_bytes(content)
        self.id = f"{bundle.manifest.architecture[:40]}-{hashlib.sha256(content).hexdigest()[:12]}"
        super().__init__(
            bundle, {name: Graph(bundle.graphs[name], OUTPUTS[name]) for name in OUTPUTS}
        )
        self._renamed: dict[str, Model] = {}
        if not tried:
            self._try_out()

    def moves(self, states: Sequence[State], steps: Steps) -> Floats:
        with self._blamed():
            return super().moves(states, steps)

    def run_steps(self, states: Sequence[State], steps: Steps) -> Floats:
        with self._blamed():
            return super().run_steps(states, steps)

    def predict(
        self, states: Sequence[State], questions: Sequence[KnownQuestion], now: float | None
    ) -> Floats:
        with self._blamed():
            return super().predict(states, questions, now)

    def mastery(
        self, states: Sequence[State], skills: Sequence[Sequence[str]], now: float | None
    ) -> Floats:
        with self._blamed():
            return super().mastery(states, skills, now)

    def under_names(self, renamed: str) -> Model:
        """For a tenant whose skills go by other names now: a JSON object, from old to new."""
        if renamed not in self._renamed:
            self._renamed[renamed] = model = copy(self)
            model.vocabulary = self.vocabulary.renamed(json.loads(renamed))
        return self._renamed[renamed]

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise damaged(error, self.id) from error

    def _try_out(self) -> None:
        """Refuses graphs that break the contract now, before any student depends on them."""
        states = [State(), State()]
        run = [Answer("a", ("x", "y"), 1.0, 0.0, 5.0, 0), Answer("b", ("x",), 0.0, 60.0)]
        for probabilities in (
            self.update(states, [run, run[:1]]),
            self.predict(states, [self.vocabulary.look_up("a", ("x",))] * 3, 120.0),
            self.mastery(states, [["x", "y", "z"], ["x"]], 120.0),
        ):
            if not ((probabilities >= 0) & (probabilities <= 1)).all():
                raise damaged(ValueError("its graphs do not give probabilities"))


def _gaps(known: Sequence[State | SkillState | None], now: float | None) -> Floats:
    gaps = [gap_between(one.time, now) if one else UNKNOWN for one in known]
    return np.array(gaps, np.float32)


def _stack(rows: list[bytes], width: int) -> Floats:
    """A writable array of the rows. An empty row is the initial one: all zeros."""
    zeros = bytes(4 * width)
    joined = bytearray().join([row or zeros for row in rows])
    return np.ndarray((len(rows), width), np.float32, joined)
