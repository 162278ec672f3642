"""DynEmb on assist2009 with frozen question vectors, against training them end to end."""

from matplotlib.figure import Figure

from benchmarks.papers import common
from benchmarks.papers.runs import Run, finish

PASSES = 15
SCHEMES = {
    label: Run("assist2009", "dynemb", {"vectors": vectors, "epochs": PASSES, "patience": PASSES})
    for label, vectors in {
        "frozen": "frozen",
        "end to end, pretrained": "pretrained",
        "end to end, from random": "random",
    }.items()
}
RUNS = list(SCHEMES.values())


def main() -> None:
    finish(RUNS)
    figure, rows = Figure((8, 3), layout="constrained"), []
    left, right = figure.subplots(1, 2, sharey=True)
    for label, run in SCHEMES.items():
        result = run.result()
        passes, training, validation = zip(*result["epochs"], strict=True)
        left.plot(passes, training)
        right.plot(passes, validation, label=label)
        best = min(validation)
        figures = map(common.short, (best, validation[-1], result["auc"]))
        rows.append([label, passes[validation.index(best)], *figures])
    ticks = range(1, PASSES + 1, 2)
    left.set(title="training students", xlabel="pass", ylabel="log loss", xticks=ticks)
    right.set(title="validation students", xlabel="pass", xticks=ticks)
    right.legend(frameon=False)
    common.save_figure(figure, "end-to-end")
    header = ["best pass", "its validation loss", f"after {PASSES} passes", "test AUC of the best"]
    common.print_table(["question vectors", *header], rows)


if __name__ == "__main__":
    main()
