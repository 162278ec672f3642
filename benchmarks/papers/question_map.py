"""Whether DynEmb's question vectors cluster by skill on assist2009."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from benchmarks.papers import common
from benchmarks.papers.runs import Run, finish
from learntrace.model.bundle import Bundle
from learntrace_training.evaluation import plots

FORMS = {
    "Concat": Run("assist2009", "dynemb"),
    "Question": Run("assist2009", "dynemb", {"form": "question"}),
}
RUNS = list(FORMS.values())


def main() -> None:
    finish(RUNS)
    rows = []
    for form, run in FORMS.items():
        bundle = Bundle.from_bytes(run.bundle())
        table_rows, skills = plots.sample_questions(bundle)
        # A row ends with the vector and then the bias.
        vectors = table_rows[:, -bundle.manifest.training["settings"]["width"] - 1 : -1]
        figure = plots.question_map(plots.Questions(vectors, skills))
        figure.axes[0].set_title(f"DynEmb {form}")
        common.save_figure(figure, f"question-map-{form.lower()}")

        same = np.equal.outer(skills, skills)
        nearest = NearestNeighbors().fit(vectors).kneighbors(None, 1, return_distance=False)
        by_chance = (same.sum() - len(same)) / (same.size - len(same))
        found = np.take_along_axis(same, nearest, 1).mean()
        rows.append([form, f"{found:.0%}", f"{by_chance:.0%}"])
    common.print_table(["form", "nearest question has the same skill", "by chance"], rows)


if __name__ == "__main__":
    main()
