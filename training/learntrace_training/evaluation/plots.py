"""The calibration plot and the map of questions."""

import io
import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure

from learntrace.model.bundle import Bundle, Floats
from learntrace_training.evaluation.metrics import calibration

MAPPED_QUESTIONS = 200
_COLOURS = [colormaps["tab10"](number) for number in (0, 1, 2, 3, 4, 5, 6, 8, 9)]
_LABEL_LENGTH = 32


class Questions(NamedTuple):
    vectors: Floats
    skills: list[str]
    ids: list[str]


def calibration_plot(predictions: pl.DataFrame) -> Figure:
    score, probability = predictions["score"].to_numpy(), predictions["probability"].to_numpy()
    bins = calibration(score, probability, np.ones(len(score)))
    figure = Figure((5, 4.5), layout="constrained")
    axes = figure.subplots()
    middles = (bins.predicted * 10).astype(int).clip(max=9) / 10 + 0.05
    axes.bar(middles, bins.share, 0.09, color="0.85", label="share of responses")
    axes.plot([0, 1], [0, 1], "--", color="0.4", linewidth=1, label="perfect calibration")
    axes.plot(bins.predicted, bins.observed, "o-", label="this model", clip_on=False)
    axes.set(xlabel="predicted probability", ylabel="mean score", xlim=(0, 1), ylim=(0, 1))
    axes.legend(loc="upper left", frameon=False)
    return figure


def sample_questions(bundle: Bundle) -> Questions | None:
    """Random questions, of the largest skills where those have enough. None if it knows too few.

    A vector is all that the model is given for the question: its row, then its skills' mean row.
    """
    manifest = bundle.manifest
    if len(manifest.questions) < 3:
        return None
    skills = [manifest.skills[tags[0]] if tags else "" for tags in manifest.question_skills]
    largest = set(_largest(skills))
    rows = np.flatnonzero([skill in largest for skill in skills])
    if len(rows) < MAPPED_QUESTIONS:
        rows = np.arange(len(skills))
    rows = np.random.default_rng(0).permutation(rows)[:MAPPED_QUESTIONS]
    tags = ([at + 1 for at in manifest.question_skills[row]] or [0] for row in rows)
    of_skills = [bundle.skill_table[skill_rows].mean(0) for skill_rows in tags]
    vectors = np.concatenate([bundle.question_table[rows + 1], of_skills], 1)
    return Questions(
        vectors, [skills[row] for row in rows], [manifest.questions[row] for row in rows]
    )


def question_map(questions: Questions) -> Figure:
    """Classical multidimensional scaling: for Euclidean distances, the two principal axes."""
    centred = questions.vectors - questions.vectors.mean(0)
    directions, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    points = directions[:, :2] * lengths[:2]
    figure = Figure((6.5, 4.5), layout="constrained")
    axes = figure.subplots()
    colours = dict(zip(_largest(questions.skills), _COLOURS, strict=False))
    marks, labels = [], []
    for skill, colour in colours.items():
        own = points[[tag == skill for tag in questions.skills]]
        marks.append(axes.scatter(own[:, 0], own[:, 1], 22, color=colour, alpha=0.8, linewidths=0))
        labels.append(skill if len(skill) <= _LABEL_LENGTH else f"{skill[:_LABEL_LENGTH]}…")
    rest = points[[tag not in colours for tag in questions.skills]]
    if len(rest):
        marks.append(axes.scatter(rest[:, 0], rest[:, 1], 12, color="0.75", zorder=0))
        labels.append("others")
    for at in _outermost(points):
        name = questions.ids[at][-_LABEL_LENGTH:]
        axes.annotate(
            name, points[at], (3, 3), textcoords="offset points", size=7, parse_math=False
        )
    legend = figure.legend(marks, labels, title="skill", loc="outside right upper", frameon=False)
    for label in legend.get_texts():
        label.set_parse_math(False)  # a skill may have dollar signs in its name
    axes.set(xticks=[], yticks=[])
    return figure


def svg(plot: Figure) -> str:
    buffer = io.StringIO()
    # Text stays text, which the browser draws: it has fonts for scripts that matplotlib lacks.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        plot.savefig(buffer, format="svg", metadata=metadata)
    drawing = buffer.getvalue()
    return drawing[drawing.index("<svg") :]


def _outermost(points: Floats, count: int = 12) -> list[int]:
    """Each is as far as can be from those before it, so that their names do not overlap."""
    scaled = points / np.ptp(points, axis=0).clip(1e-9)
    distance, chosen = np.linalg.norm(scaled, axis=1), list[int]()
    while len(chosen) < count and distance.max() > 0.1:
        chosen.append(int(distance.argmax()))
        distance = np.minimum(distance, np.linalg.norm(scaled - scaled[chosen[-1]], axis=1))
    return chosen


def _largest(skills: list[str]) -> list[str]:
    return [skill for skill, _ in Counter(filter(None, skills)).most_common(len(_COLOURS))]
