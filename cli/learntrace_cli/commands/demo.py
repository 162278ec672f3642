"""A first look, with nothing to set up."""

from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Annotated, Any

import typer

import learntrace
from learntrace_cli.options import out

app = typer.Typer()

STUDENTS, ANSWERS, SKILLS, SHOWN = 6, 60, 3, 12


@app.command()
def demo(
    web: Annotated[bool, typer.Option("--web", help="Open the teacher's dashboard.")] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="For --web.")] = 8000,
) -> None:
    """Run the whole loop on simulated students, in a temporary embedded database."""
    with (
        TemporaryDirectory() as folder,
        learntrace.connect(Path(folder, "demo.db"), kafka="") as sdk,
    ):
        if web:
            _in_a_browser(sdk, port)
        else:
            _in_the_terminal(sdk)


def _in_a_browser(sdk: learntrace.Client, port: int) -> None:
    from learntrace_cli import demo_class
    from learntrace_consumer.http.server import require_free, serve
    from learntrace_consumer.pages import Teacher, dashboard

    require_free("127.0.0.1", port)
    teacher = Teacher(demo_class.enrol(sdk), title="Arithmetic, a simulated class")
    url = f"http://127.0.0.1:{port}/"
    out.print(f"The dashboard is at {url} until you press Ctrl+C.")
    if out.is_terminal:
        Timer(1, typer.launch, [url]).start()
    serve(dashboard(sdk, lambda _: teacher), "127.0.0.1", port)


def _in_the_terminal(sdk: learntrace.Client) -> None:
    from learntrace_training.data.simulation import simulate

    responses = list(simulate(STUDENTS, ANSWERS, questions=300, skills=SKILLS, seed=1))
    students = list(dict.fromkeys(response.student_id for response in responses))
    out.print(f"Simulated {students[0]} answers, and each answer moves mastery.", style="bold")
    # Without their simulated times, which are years ago, the answers count as given now.
    fresh: list[dict[str, Any]]
    fresh = [{**response._asdict(), "occurred_at": None} for response in responses]
    for response in fresh[:SHOWN]:
        sdk.record_response(**response)
        skill = response["skills"][0]
        outcome = "right" if response["score"] else "wrong"
        mastery = sdk.mastery(students[0])[skill]
        shown = f"chance {mastery.probability:4.0%}   progress {_bar(mastery)}"
        out.print(f"  {response['question_id']:<14}{outcome}   {skill}   {shown}")

    sdk.record_responses(fresh[SHOWN:])
    out.print(f"\nProgress after {ANSWERS} answers each. ✓ marks mastery.", style="bold")
    skills = sorted({skill for response in responses for skill in response.skills})
    out.print(" " * 13 + "".join(f"{skill:<20}" for skill in skills).rstrip())
    for student, known in sdk.class_mastery(students, skills).items():
        out.print(f"  {student:<11}" + "   ".join(map(_bar, known.values())))

    out.print("\nWhat to ask next.", style="bold")
    for student in students:
        choice = sdk.next_question(student)
        out.print(f"  {student:<11}{choice.question_id or 'nothing':<14}{choice.explanation}")


def _bar(mastery: learntrace.Mastery) -> str:
    filled = int(10 * mastery.progress)
    mark = "✓" if mastery.mastered else " "
    return f"{'█' * filled:░<10} {mastery.progress:4.0%} {mark}"
