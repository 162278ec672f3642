"""DynEmb's AUC against the width of its embeddings."""

from matplotlib.figure import Figure

from benchmarks.papers import common
from benchmarks.papers.runs import Run, finish

WIDTHS = (2, 5, 10, 25, 50, 100, 200)
CURVES = {
    (data_set, form): [Run(data_set, "dynemb", {"form": form, "width": width}) for width in WIDTHS]
    for data_set in ("assist2009", "statics2011")
    for form in ("concat", "question")
}
RUNS = [run for curve in CURVES.values() for run in curve]


def main() -> None:
    finish(RUNS)
    figure, rows = Figure((8, 3), layout="constrained"), []
    panels = figure.subplot_mosaic([list(dict.fromkeys(name for name, _ in CURVES))])
    for (data_set, form), curve in CURVES.items():
        auc, axes = [run.result()["auc"] for run in curve], panels[data_set]
        axes.semilogx(WIDTHS, auc, "o-", label=form.title())
        axes.set_xticks(WIDTHS, map(str, WIDTHS))
        axes.minorticks_off()
        axes.set(title=data_set, xlabel="width", ylabel="test AUC")
        axes.legend(frameon=False)
        rows.append([f"{data_set}, {form.title()}", *map(common.short, auc)])
    common.save_figure(figure, "embedding-size")
    common.print_table(["width", *map(str, WIDTHS)], rows)


if __name__ == "__main__":
    main()
