"""The question report as an HTML table."""

from collections.abc import Mapping
from html import escape

from learntrace.tutoring.health.keys import OptionReport
from learntrace.tutoring.health.report import QuestionReport
from learntrace.types.inputs import Question
from learntrace.types.wording import percent

MOST_ROWS, MOST_TEXT = 2000, 300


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


def figures_of(report: QuestionReport) -> list[tuple[str, str]]:
    """The difficulty and the discrimination, each with its interval."""
    chances = report.difficulty, report.difficulty_low, report.difficulty_high
    slopes = report.discrimination, report.discrimination_low, report.discrimination_high
    shown = (
        [f"{percent(chance)}%" for chance in chances],
        [f"{slope:z.1f}" for slope in slopes],
    )
    return [(value, f"{low} to {high}") for value, low, high in shown]


def _row(question: Question, report: QuestionReport) -> str:
    text = question.text or ""
    text = text if len(text) <= MOST_TEXT else f"{text[:MOST_TEXT]}…"
    figures = "<td>".join(
        f"{value}<small>{interval}</small>" for value, interval in figures_of(report)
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
