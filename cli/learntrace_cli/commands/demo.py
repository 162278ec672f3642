"""A first look, with nothing to set up."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typer

import learntrace
from learntrace_cli.options import out

app = typer.Typer()

STUDENTS, ANSWERS, SKILLS, SHOWN = 6, 60, 3, 12


@app.command()
def demo() -> None:
    """Run the whole loop on simulated students, in a temporary embedded database."""
    from learntrace_training.data.simulation import simulate

    responses = list(simulate(STUDENTS, ANSWERS, questions=300, skills=SKILLS, seed=1))
    students = list(dict.fromkeys(response.student_id for response in responses))
    with (
        TemporaryDirectory() as folder,
        learntrace.connect(Path(folder, "demo.db"), kafka="") as sdk,
    ):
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
