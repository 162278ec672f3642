"""An evaluation as one page of HTML that loads nothing else."""

import io
import warnings
from html import escape

from matplotlib import rc_context
from matplotlib.figure import Figure

from learntrace.model.bundle import Bundle
from learntrace_training.evaluation import plots
from learntrace_training.evaluation.summary import FIRST_ANSWERS, RARE_BELOW, Evaluation

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-size: 14px; display: block; overflow-x: auto }
th, td { padding: .3rem .6rem; border-bottom: 1px solid #ddd; text-align: right }
td { white-space: pre; color: #666 }
td::first-line { color: #000 }
th:first-child { text-align: left }
svg { max-width: 100%; height: auto }
"""


def render(evaluation: Evaluation, bundle: Bundle, file_name: str) -> str:
    header, *rows = evaluation.as_table()
    table = "<tr>" + "".join(f'<th scope="col">{cell}</th>' for cell in header) + "</tr>"
    for name, *cells in rows:
        figures = "".join(f"<td>{cell}</td>" for cell in cells)
        table += f'\n<tr><th scope="row">{name}</th>{figures}</tr>'
    title = escape(f"{evaluation.model_id} on {file_name}")
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{_STYLE}</style>
<h1>{title}</h1>
<p>Protocol: {evaluation.protocol}. Students: {evaluation.overall.students:,}. Each response is
predicted from that student's earlier ones. Under each figure is its 95% interval, from resampling
students. ECE is the expected calibration error.
<table>{table}</table>
<p>First answers are each student's first {FIRST_ANSWERS}. Rare questions had under {RARE_BELOW}
training responses, and unseen ones had none.
<p>{evaluation.mastery.as_text() if evaluation.mastery else ""}
<h2>Calibration</h2>
<p>Below the diagonal the model expects too much of students, and above it too little.</p>
{_svg(plots.calibration_plot(evaluation.predictions))}
<h2>Questions</h2>
{_map(bundle)}
</html>
"""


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
