"""The package as users get it: built, and used outside the checkout."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support import count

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
def test_an_install_without_torch_runs_the_demo_and_migrates(source, tmp_path, empty_postgres_url):
    if source == "wheel":
        check(UV, "build", "--wheel", "--out-dir", tmp_path, cwd=ROOT)
        origin = next(tmp_path.glob("*.whl")).as_uri()
    else:
        origin = f"git+{ROOT.as_uri()}"
    check(UV, "venv", "--python", sys.executable, cwd=tmp_path)
    install = ["pip", "install", "--python", ".venv", "--constraints", ROOT / "constraints.txt"]
    check(UV, *install, f"learntrace[postgres] @ {origin}", cwd=tmp_path)

    (packages,) = tmp_path.glob(".venv/lib/*/site-packages")
    ours = {path.parent.name for path in packages.glob("learntrace*/py.typed")}
    assert ours == {f"learntrace{suffix}" for suffix in PACKAGES}
    assert not any((packages / name).exists() for name in ("torch", "sdk", "migrations", "tests"))

    learntrace = tmp_path / ".venv/bin/learntrace"
    assert check(learntrace, "--version", cwd=tmp_path).strip() == version("learntrace")
    assert "What to ask next" in check(learntrace, "demo", cwd=tmp_path)
    check(learntrace, "migrate", "--database", empty_postgres_url, cwd=tmp_path)
    assert count(empty_postgres_url, "schema") == 1
    status, output = run(learntrace, "train", cwd=tmp_path)
    assert (status, "`train` extra" in output) == (1, True), output
