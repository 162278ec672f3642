"""The question report as HTML, which loads nothing else."""

from collections.abc import Mapping
from html import escape
from pathlib import Path

from learntrace.tutoring.health.keys import OptionReport
from learntrace.tutoring.health.report import QuestionReport
from learntrace.types.errors import InvalidInputError
from learntrace.types.inputs import Question

MOST_ROWS, MOST_TEXT = 2000, 300

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-size: 14px; display: block; overflow-x: auto }
th, td { padding: .3rem .6rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, .words { text-align: left; overflow-wrap: anywhere; min-width: 10rem }
td, th { vertical-align: top }
small { display: block; color: #595959; font-weight: normal }
td small { white-space: nowrap }
svg { max-width: 100%; height: auto }
"""


def write_page(title: str, body: str, path: Path) -> None:
    """`body` is HTML already."""
    page = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(title)}</title>
<style>{_STYLE}</style>
<h1>{escape(title)}</h1>
{body}
</html>
"""
    try:
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InvalidInputError(f"Cannot write {path}: {error.strerror}.") from error


def question_table(reports: Mapping[str, QuestionReport], catalog: Mapping[str, Question]) -> str:
    flagged = sum(bool(report.flags) for report in reports.values())
    shown = f" The first {MOST_ROWS:,} are shown." if len(reports) > MOST_ROWS else ""
    rows = "\n".join(
        _row(catalog.get(id_) or Question(id_), reports[id_]) for id_ in list(reports)[:MOST_ROWS]
    )
    return f"""<p>{flagged:,} of {len(reports):,} questions need a look, and come first.{shown}
Only each student's first answer counts. <b>Difficulty</b> is the chance that an average student
misses the question. <b>Discrimination</b> is how much better strong students do: 0 is not at all,
and 1 is usual. Under each is its 95% interval. Beside an <b>option</b> is how many chose it, of the
weakest third and of the strongest third of the students. ✓ marks the options that count as right.
<table><tr><th scope="col">question<th scope="col">answers<th scope="col">difficulty
<th scope="col">discrimination<th scope="col" class="words">advice
<th scope="col" class="words">options: weak, strong</tr>
{rows}</table>"""


def _row(question: Question, report: QuestionReport) -> str:
    text = question.text or ""
    text = text if len(text) <= MOST_TEXT else f"{text[:MOST_TEXT]}…"
    figures = (
        f"{report.difficulty:.0%}"
        f"<small>{report.difficulty_low:.0%} to {report.difficulty_high:.0%}</small>"
        f"<td>{report.discrimination:z.1f}"
        f"<small>{report.discrimination_low:z.1f} to {report.discrimination_high:z.1f}</small>"
    )
    return (
        f'<tr><th scope="row">{escape(question.question_id)}<small>{escape(text)}</small>'
        f"<td>{report.answers:,}<td>{figures if report.answers else '<td>'}"
        f'<td class="words">{"<br>".join(map(escape, report.advice))}'
        f'<td class="words">{"<br>".join(map(_option, report.options))}</tr>'
    )


def _option(option: OptionReport) -> str:
    name = f"<b>{escape(option.choice)}</b>{' ✓' if option.right else ''}"
    return f"{name}: {option.weak_share:.0%}, {option.strong_share:.0%}"
