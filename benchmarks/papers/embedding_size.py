"""DynEmb's AUC on assist2009 against the width of its embeddings."""

from matplotlib.figure import Figure

from benchmarks.papers import common
from benchmarks.papers.runs import Run, finish

WIDTHS = (5, 15, 50, 150)
DEFAULT_WIDTH = 50  # its runs are those of the main table
CURVES = {
    label: [
        Run("assist2009", "dynemb", form if width == DEFAULT_WIDTH else {**form, "width": width})
        for width in WIDTHS
    ]
    for label, form in {"Concat": {}, "Question": {"form": "question"}}.items()
}
RUNS = [run for curve in CURVES.values() for run in curve]


def main() -> None:
    finish(RUNS)
    figure, rows = Figure((5, 3), layout="constrained"), []
    axes = figure.subplots()
    for label, curve in CURVES.items():
        auc = [run.result()["auc"] for run in curve]
        axes.semilogx(WIDTHS, auc, "o-", label=label)
        rows.append([label, *map(common.short, auc)])
    axes.set_xticks(WIDTHS, map(str, WIDTHS))
    axes.minorticks_off()
    axes.set(xlabel="width", ylabel="test AUC")
    axes.legend(frameon=False)
    common.save_figure(figure, "embedding-size")
    common.print_table(["width", *map(str, WIDTHS)], rows)


if __name__ == "__main__":
    main()
