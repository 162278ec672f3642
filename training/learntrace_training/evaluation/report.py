"""An evaluation as the body of a page."""

import io
import warnings

import polars as pl
from matplotlib import rc_context
from matplotlib.figure import Figure

from learntrace.formats.question_page import question_table
from learntrace.model.bundle import Bundle
from learntrace.tutoring.health.report import question_report
from learntrace.tutoring.health.tries import Try
from learntrace.types.inputs import Question
from learntrace_training.data.history import catalog_of
from learntrace_training.evaluation import plots
from learntrace_training.evaluation.summary import FIRST_ANSWERS, RARE_BELOW, Evaluation


def render(evaluation: Evaluation, bundle: Bundle) -> str:
    header, *rows = evaluation.as_table()
    table = "<tr>" + "".join(f'<th scope="col">{cell}</th>' for cell in header) + "</tr>"
    for name, *cells in rows:
        figures = "".join(
            "<td>{0}<small>{2}</small></td>".format(*cell.partition("\n")) for cell in cells
        )
        table += f'\n<tr><th scope="row">{name}</th>{figures}</tr>'
    return f"""<p>Protocol: {evaluation.protocol}. Students: {evaluation.overall.students:,}.
Each response is predicted from that student's earlier ones. Under each figure is its 95% interval,
from resampling students. ECE is the expected calibration error.
<table>{table}</table>
<p>First answers are each student's first {FIRST_ANSWERS}. Rare questions had under {RARE_BELOW}
training responses, and unseen ones had none.
<p>{evaluation.mastery.as_text() if evaluation.mastery else ""}
<h2>Calibration</h2>
<p>Below the diagonal the model expects too much of students, and above it too little.</p>
{_svg(plots.calibration_plot(evaluation.predictions))}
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
        "vectors and coloured by their first skill. The model treats near ones alike.</p>\n"
        + _svg(plots.question_map(questions))
    )


def _svg(figure: Figure) -> str:
    buffer = io.StringIO()
    # Text stays text, which the browser draws: it has fonts for scripts that matplotlib lacks.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(buffer, format="svg", metadata=metadata)
    drawing = buffer.getvalue()
    return drawing[drawing.index("<svg") :]
