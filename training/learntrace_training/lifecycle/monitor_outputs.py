"""The monitoring figures as a page, and for Prometheus."""

from html import escape
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, write_to_textfile

from learntrace.formats.html_page import write_page
from learntrace.formats.writing import errors_writing
from learntrace_training.evaluation import plots
from learntrace_training.evaluation.baseline import EXPLAINED
from learntrace_training.evaluation.metrics import figure
from learntrace_training.evaluation.summary import FIRST_ANSWERS
from learntrace_training.lifecycle.monitor import LEAST_IN_GROUP, LEAST_IN_SLICE, Monitoring, Slice

_TITLES = {
    "recent": "The last four weeks",
    "comparison": "The candidate, on the same answers",
    "students": f"New students: their first {FIRST_ANSWERS} answers",
    "group": f"By group, of at least {LEAST_IN_GROUP} students",
    "by_model": "By the model that served",
    "week": "By week, from Monday",
    "skill": "By skill",
}
_FIGURES = {"auc": "AUC", "accuracy": "accuracy", "log_loss": "log loss", "ece": "ECE"}


def write_report(found: Monitoring, tenant: str, path: Path) -> None:
    first, *rest = map(escape, found.verdict)
    body = f"<p><strong>{first}</strong> {' '.join(rest)}"
    if found.slices:
        body += (
            f"<p>Each figure compares the chance that was given before an answer with the answer. "
            f"{EXPLAINED} Its figure stands under the model's. All but the weeks are of the last "
            f"four weeks. A row needs {LEAST_IN_SLICE} answers, and with a few hundred, chance "
            "alone moves AUC and ECE by about 0.05."
        )
        body += "".join(
            _table(title, found.slices[by]) for by, title in _TITLES.items() if found.slices.get(by)
        )
        body += (
            "<h2>Calibration</h2><p>Below the diagonal the model expects too much of students, and "
            "above it too little.</p>"
            + plots.svg(plots.calibration_plot(found.recent.rename({"predicted": "probability"})))
        )
    write_page(f"How predictions turned out in {tenant}", body, path)


def write_metrics(found: Monitoring, tenant: str, path: Path) -> None:
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"learntrace_live_{name}", meaning, ["tenant", *labels], registry=registry)

    gauge("report_timestamp_seconds", "When this was measured.").labels(
        tenant
    ).set_to_current_time()
    gauge("retrain", "1 if retraining is advised.").labels(tenant).set(found.retrain)
    answers = gauge("answers", "Answers that were scored.", "by", "slice")
    gauges = {id_: gauge(id_, f"{name}.", "by", "slice", "of") for id_, name in _FIGURES.items()}
    for by, own in found.slices.items():
        for name, one in own.items():
            answers.labels(tenant, by, name).set(one.answers)
            for of, metrics in {"model": one.model, "baseline": one.baseline}.items():
                for metric, series in gauges.items():
                    if (value := metrics[metric]) is not None:
                        series.labels(tenant, by, name, of).set(value)
    with errors_writing(path):
        write_to_textfile(str(path), registry)


def _table(title: str, slices: dict[str, Slice]) -> str:
    headings = "answers", "students", *_FIGURES.values(), "always “right”"
    header = "<td>" + "".join(f'<th scope="col">{name}' for name in headings)
    rows = "".join(
        f'\n<tr><th scope="row">{escape(name)}<td>{one.answers:,}<td>{one.students:,}'
        + "".join(
            f"<td>{figure(one.model[id_])}<small>{figure(one.baseline[id_])}</small>"
            for id_ in _FIGURES
        )
        + f"<td>{one.always_right:.3f}"
        for name, one in slices.items()
    )
    return f"<h2>{title}</h2><table><tr>{header}{rows}</table>"
