"""Whether DynEmb's question vectors cluster by skill on assist2009."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from benchmarks.papers import common
from benchmarks.papers.runs import Run, finish
from learntrace.model.bundle import Bundle
from learntrace_training.evaluation import plots

CONCAT, QUESTION = Run("assist2009", "dynemb"), Run("assist2009", "dynemb", {"form": "question"})
RUNS = [CONCAT, QUESTION]


def sampled(run: Run) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The questions' own part of their vectors, their skills' part, and their first skills."""
    bundle = Bundle.from_bytes(run.bundle())
    given, skills = plots.sample_questions(bundle)
    width = bundle.manifest.training["settings"]["width"]
    # A question's row ends with its vector and its bias, and a skill's with its vector.
    bias = bundle.question_table.shape[1] - 1
    return given[:, bias - width : bias], given[:, -width:], skills


def main() -> None:
    finish(RUNS)
    own, of_skills, skills = sampled(CONCAT)
    kinds = {
        "Concat": (own + of_skills).clip(0),
        "Question": sampled(QUESTION)[0],
    }
    rows = []
    for form, vectors in kinds.items():
        figure = plots.question_map(plots.Questions(vectors, skills))
        figure.axes[0].set_title(f"DynEmb {form}")
        common.save_figure(figure, f"question-map-{form.lower()}")

        same = np.equal.outer(skills, skills)
        nearest = NearestNeighbors().fit(vectors).kneighbors(None, 1, return_distance=False)
        by_chance = (same.sum() - len(same)) / (same.size - len(same))
        found = np.take_along_axis(same, nearest, 1).mean()
        rows.append([form, f"{found:.0%}", f"{by_chance:.0%}"])
    common.print_table(["vectors", "nearest question has the same skill", "by chance"], rows)


if __name__ == "__main__":
    main()
