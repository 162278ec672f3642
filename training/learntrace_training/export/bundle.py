"""Turns a trained tracker and network into a bundle's tables and ONNX graphs."""

import torch
from torch import Tensor

from learntrace.model.bundle import Bundle, Manifest
from learntrace_training.export.graphs import Graphs
from learntrace_training.export.onnx_graph import onnx_graph
from learntrace_training.features.difficulty import Facts
from learntrace_training.features.tracker import Tracker
from learntrace_training.network import Network

# The variable axes of each input. In `predict`, Q follows S, but for those per student.
AXES = {
    "student": "S",
    "memory": "SK",
    "question": "S",
    "key": "S",
    "skills": "SK",
    "mask": "SK",
    "day": "S",
    "gap": "S",
    "skill_gaps": "SK",
    "outcome": "S",
}
PER_STUDENT = ("student", "day", "gap")
INPUTS = {
    "update": list(AXES),
    "predict": list(AXES)[:-1],
    "mastery": ["student", "memory", "skills", "gap", "skill_gaps"],
}
OUTPUTS = {
    "update": ["probability", "new_student", "new_memory", "mastery", "evidence"],
    "predict": ["probability"],
    "mastery": ["mastery", "evidence"],
}
EXAMPLE_SIZES = {"S": 2, "Q": 5, "K": 3}


@torch.no_grad()
def export(
    tracker: Tracker, network: Network, facts: Facts, extras: dict[str, bytes], **described: object
) -> Bundle:
    """`described` are the manifest's fields, but for the widths of the state."""
    questions = torch.from_numpy(facts.questions[-1])
    question_parts = [
        questions[:, :1],
        questions[:, 1:],
        _known(len(questions)),
        network.question_rows(torch.arange(len(questions))),
    ]
    skills, own = torch.from_numpy(facts.skills[-1]), network.skill_table()
    skill_parts = [skills, _known(len(skills)), torch.zeros_like(skills) if own is None else own]
    graphs = Graphs(
        tracker,
        network,
        [part.shape[1] for part in question_parts],
        [part.shape[1] for part in skill_parts],
    ).eval()
    widths = {
        "student": sum(graphs.student_widths),
        "memory": sum(tracker.memory_widths),
        "question": sum(graphs.question_widths),
        "skills": sum(graphs.skill_widths),
        "outcome": 3,
    }
    state = {"student_width": widths["student"], "memory_width": widths["memory"]}
    return Bundle(
        Manifest.model_validate(described | state),
        torch.cat(question_parts, 1).numpy(),
        torch.cat(skill_parts, 1).numpy(),
        {name: _graph(graphs, name, widths) for name in OUTPUTS},
        extras,
    )


def _known(rows: int) -> Tensor:
    return (torch.arange(rows) > 0).float()[:, None]


def _graph(graphs: Graphs, name: str, widths: dict[str, int]) -> bytes:
    axes, examples = {}, {}
    for value in INPUTS[name]:
        per_question = name == "predict" and value not in PER_STUDENT
        axes[value] = AXES[value].replace("S", "SQ") if per_question else AXES[value]
        shape = [EXAMPLE_SIZES[axis] for axis in axes[value]]
        examples[value] = torch.ones([*shape, widths[value]] if value in widths else shape)
    return onnx_graph(graphs, name, examples, axes, OUTPUTS[name])
