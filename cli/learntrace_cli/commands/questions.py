"""`learntrace questions`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column, Table

import learntrace
from learntrace_cli.options import Database, Json, Tenant, out, print_json

app = typer.Typer()


@app.command()
def questions(
    every: Annotated[bool, typer.Option("--all", help="Also those without advice.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write a page with every question.")
    ] = None,
    as_json: Json = False,
    tenant: Tenant = "default",
    database: Database = None,
) -> None:
    """Show which questions need a look: keyed or tagged wrong, changed, or telling nothing."""
    from learntrace.formats import html_page, question_page

    with learntrace.connect(database, kafka="", tenant=tenant) as sdk:
        reports, catalog = sdk.question_report(), sdk.questions()
    if report:
        table = question_page.question_table(reports, catalog)
        html_page.write_page(f"The questions of {tenant}", table, report)
    if as_json:
        print_json({"questions": {id_: _as_json(one) for id_, one in reports.items()}})
        return
    if shown := {id_: one for id_, one in reports.items() if every or one.advice}:
        out.print(_table(shown))
    if not reports:
        out.print(f"The tenant {tenant!r} has no questions. Check --tenant and --database.")
        return
    flagged = sum(bool(one.flags) for one in reports.values())
    out.print(f"{flagged:,} of {len(reports):,} questions are flagged.")


def _as_json(report: learntrace.QuestionReport) -> dict[str, object]:
    return asdict(report) | {
        "flags": sorted(report.flags),
        "changed_at": report.changed_at and report.changed_at.isoformat(),
        "advice": report.advice,
    }


def _table(reports: dict[str, learntrace.QuestionReport]) -> Table:
    from learntrace.formats.question_page import figures_of

    names = "question", "answers", "difficulty", "discrimination", "advice"
    table = Table(*(Column(name, overflow="fold") for name in names), box=None, pad_edge=False)
    for id_, one in reports.items():
        figures = map("\n".join, figures_of(one))
        table.add_row(id_, f"{one.answers:,}", *figures, " ".join(one.advice))
    return table
