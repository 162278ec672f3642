"""An evaluation as the body of a page."""

import polars as pl

from learntrace.formats.question_page import question_table
from learntrace.model.bundle import Bundle
from learntrace.tutoring.health.report import question_report
from learntrace.tutoring.health.tries import Try
from learntrace.types.inputs import Question
from learntrace_training.data.history import catalog_of
from learntrace_training.evaluation import plots
from learntrace_training.evaluation.baseline import EXPLAINED, always_right, baseline
from learntrace_training.evaluation.metrics import figure, measure
from learntrace_training.evaluation.summary import FIRST_ANSWERS, HEADINGS, RARE_BELOW, Evaluation


def render(evaluation: Evaluation, bundle: Bundle) -> str:
    header, *rows = evaluation.as_table()
    table = "<tr>" + "".join(f'<th scope="col">{cell}</th>' for cell in header) + "</tr>"
    for name, *cells in rows:
        figures = "".join(
            "<td>{0}<small>{2}</small></td>".format(*cell.partition("\n")) for cell in cells
        )
        table += f'\n<tr><th scope="row">{name}</th>{figures}</tr>'
    in_order = evaluation.predictions.sort("occurred_at", maintain_order=True)
    simple = measure(
        in_order["score"].to_numpy(), in_order.select(baseline()).to_series().to_numpy()
    )
    table += f'\n<tr><th scope="row">baseline, on all</th><td>{len(in_order):,}</td>'
    table += "".join(f"<td>{figure(simple[name])}</td>" for name in HEADINGS) + "</tr>"
    return f"""<p>Protocol: {evaluation.protocol}. Students: {evaluation.overall.students:,}.
Each response is predicted from that student's earlier ones. Under each figure is its 95% interval,
from resampling students. Saying “right” every time has an accuracy of {always_right(in_order):.3f}.
<table>{table}</table>
<p>{EXPLAINED} <b>Macro F1</b> weighs right and wrong answers alike.
<p>First answers are each student's first {FIRST_ANSWERS}. Rare questions had under {RARE_BELOW}
training responses, and unseen ones had none.
<p>{evaluation.mastery.as_text() if evaluation.mastery else ""}
<h2>Calibration</h2>
<p>Below the diagonal the model expects too much of students, and above it too little.</p>
{plots.svg(plots.calibration_plot(evaluation.predictions))}
<h2>Questions</h2>
{_map(bundle)}
{_health(evaluation.predictions)}
"""


def _health(rows: pl.DataFrame) -> str:
    catalog = {id_: Question(id_, skills) for id_, skills in catalog_of(rows).items()}
    time = pl.col("occurred_at").dt.epoch("us") / 1e6
    choice = rows.get_column("choice", default=pl.repeat(None, len(rows), eager=True))
    tries = rows.select("student_id", "question_id", "score", time, choice)
    students = tries.partition_by("student_id", include_key=False)
    reports = question_report((map(Try._make, own.iter_rows()) for own in students), catalog, {})
    return question_table(reports, catalog)


def _map(bundle: Bundle) -> str:
    questions = plots.sample_questions(bundle)
    if questions is None:
        return "<p>This model knows too few questions to map.</p>"
    return (
        f"<p>{len(questions.skills)} questions, placed by multidimensional scaling of their "
        "vectors and coloured by their first skill. The model treats near ones alike. "
        "The outermost are named.</p>\n" + plots.svg(plots.question_map(questions))
    )
