"""The package as users get it: built, and used outside the checkout."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support import count
from tests.test_docs import examples

ROOT = Path(__file__).parents[1]
UV = shutil.which("uv") or Path(sys.executable).with_name("uv")
PACKAGES = {"", "_cli", "_consumer", "_migrations", "_training"}


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def check(*command, cwd):
    status, output = run(*command, cwd=cwd)
    assert status == 0, output
    return output


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_light_install_runs_the_readme_and_names_each_extra(source, tmp_path, empty_postgres_url):
    if source == "wheel":
        check(UV, "build", "--wheel", "--out-dir", tmp_path, cwd=ROOT)
        origin = next(tmp_path.glob("*.whl")).as_uri()
    else:
        origin = f"git+{ROOT.as_uri()}"
    check(UV, "venv", "--python", sys.executable, cwd=tmp_path)
    install = ["pip", "install", "--python", ".venv", "--constraints", ROOT / "constraints.txt"]
    check(UV, *install, f"learntrace @ {origin}", cwd=tmp_path)

    (packages,) = tmp_path.glob(".venv/lib/*/site-packages")
    ours = {path.parent.name for path in packages.glob("learntrace*/py.typed")}
    assert ours == {f"learntrace{suffix}" for suffix in PACKAGES}
    assert not any((packages / name).exists() for name in ("torch", "polars", "sdk", "tests"))
    assert sum(path.stat().st_size for path in packages.rglob("*") if path.is_file()) <= 200e6

    folder = tmp_path / "empty"
    folder.mkdir()
    example = next(code for language, code in examples(ROOT / "README.md") if language == "python")
    assert check(tmp_path / ".venv/bin/python", "-c", example, cwd=folder)
    learntrace = tmp_path / ".venv/bin/learntrace"
    assert check(learntrace, "--version", cwd=folder).strip() == version("learntrace")
    assert "What to ask next" in check(learntrace, "demo", cwd=folder)
    assert "starter" in check(learntrace, "models", "list", cwd=folder)
    for extra, *command in [
        ("files", "import", "answers.csv"),
        ("files", "export", "mastery", "mastery.csv"),
        ("train", "train"),
        ("train", "evaluate", "starter", "answers.csv"),
        ("server", "serve"),
        ("postgres", "migrate", "--database", empty_postgres_url),
    ]:
        status, output = run(learntrace, *command, cwd=folder)
        assert (status, f"`{extra}`" in output, "Traceback" in output) == (1, True, False), output

    check(UV, *install, f"learntrace[postgres] @ {origin}", cwd=tmp_path)
    check(learntrace, "migrate", "--database", empty_postgres_url, cwd=folder)
    assert count(empty_postgres_url, "schema") == 1
