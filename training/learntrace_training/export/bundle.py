"""Turns a trained tracker and network into a bundle's tables and ONNX graphs."""

import polars as pl
import torch
from torch import Tensor

from learntrace.model.bundle import Bundle, Manifest
from learntrace.model.runtime import OUTPUTS
from learntrace_training.export.graphs import INPUTS, Graphs
from learntrace_training.export.mastery import fit_mastery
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
# Version 0.1 refuses a bundle without `evidence`, and may share a database with this one.
FURTHER_OUTPUTS = {"update": ["evidence"], "predict": [], "mastery": ["evidence"]}
EXAMPLE_SIZES = {"S": 2, "Q": 5, "K": 3}


def export(
    tracker: Tracker,
    network: Network,
    facts: Facts,
    history: pl.DataFrame,
    extras: dict[str, bytes],
    **described: object,
) -> Bundle:
    """`described` are the manifest's fields, but for the widths of the state."""
    questions, skills = torch.from_numpy(facts.questions[-1]), torch.from_numpy(facts.skills[-1])
    network.eval()
    rows, own = network.question_rows(torch.arange(len(questions))), network.skill_table()
    question_parts = [questions[:, :1], questions[:, 1:], _known(len(questions)), rows]
    skill_parts = [skills, _known(len(skills)), torch.zeros_like(skills) if own is None else own]
    torch.manual_seed(0)
    part_widths = ([part.shape[1] for part in parts] for parts in (question_parts, skill_parts))
    graphs = Graphs(tracker, network, next(part_widths), next(part_widths), len(skills)).eval()
    widths = {
        "student": sum(graphs.student_widths),
        "memory": sum(graphs.memory_widths),
        "question": sum(graphs.question_widths),
        "skills": sum(graphs.skill_widths),
        "outcome": 3,
    }
    state = {"student_width": widths["student"], "memory_width": widths["memory"]}

    def bundle(of_head: Tensor, contents: dict[str, bytes]) -> Bundle:
        tables = (torch.cat(parts, 1) for parts in (question_parts, [*skill_parts, of_head]))
        question_table, skill_table = (table.numpy(force=True) for table in tables)
        manifest = Manifest.model_validate(described | state)
        return Bundle(manifest, question_table, skill_table, contents, extras)

    of_head = torch.zeros_like(skills)
    if graphs.head:
        of_head = graphs.head.skill_table
        numbers = torch.arange(len(skills), dtype=torch.float32)[:, None].expand_as(of_head)
        fit_mastery(graphs, bundle(numbers, {}), history)
    with torch.no_grad():
        return bundle(of_head, {name: _graph(graphs, name, widths) for name in OUTPUTS})


def _known(rows: int) -> Tensor:
    return (torch.arange(rows) > 0).float()[:, None]


def _graph(graphs: Graphs, name: str, widths: dict[str, int]) -> bytes:
    axes, examples = {}, {}
    for value in INPUTS[name]:
        per_question = name == "predict" and value not in PER_STUDENT
        axes[value] = AXES[value].replace("S", "SQ") if per_question else AXES[value]
        shape = [EXAMPLE_SIZES[axis] for axis in axes[value]]
        examples[value] = torch.ones([*shape, widths[value]] if value in widths else shape)
    return onnx_graph(graphs, name, examples, axes, OUTPUTS[name] + FURTHER_OUTPUTS[name])
