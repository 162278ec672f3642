"""Runs the examples of each page in order, in an empty folder with a small answers.csv."""

import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from learntrace_training.data.simulation import simulate

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [README, *MANUAL, *sorted(ROOT.glob("examples/*/README.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    prose = re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose.lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=name_of)
@pytest.mark.timeout(900)  # some pages train several models
def test_the_examples_run(page, tmp_path):
    pl.DataFrame(list(simulate(40, 30, questions=30, skills=3)), orient="row").select(
        "student_id",
        "question_id",
        correct=pl.col("score").cast(int),
        skills=pl.col("skills").list.join("|"),
        timestamp="occurred_at",
    ).write_csv(tmp_path / "answers.csv")
    shell = "__import__('subprocess').run(['bash', '-euo', 'pipefail', '-c', {!r}], check=True)"
    program = "\n".join(
        code if language == "python" else shell.format(code) for language, code in examples(page)
    )
    (tmp_path / "page.py").write_text(program)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [sys.executable, "page.py"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            assert anchor in anchors(linked), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    contents = README.read_text().partition("## Documentation")[2]
    assert sorted(re.findall(r"\]\((docs/.*?)\)", contents)) == sorted(map(name_of, MANUAL))
