"""The last release in an environment of its own, to upgrade from and to time against."""

import subprocess
import sys
from pathlib import Path

COMMIT = "29515e2"
ROOT = Path(__file__).resolve().parents[1]


def is_in_history() -> bool:
    """A shallow clone or a source archive lacks it."""
    found = subprocess.run(["git", "cat-file", "-e", COMMIT], cwd=ROOT, capture_output=True)
    return found.returncode == 0


def install(extras: str) -> Path:
    """Gives the folder of its programs."""
    folder = ROOT / ".cache" / f"release-{COMMIT}-{extras.replace(',', '-')}"
    uv = Path(sys.executable).with_name("uv")
    if not (folder / "bin" / "learntrace").exists():
        commit = subprocess.check_output(["git", "rev-parse", COMMIT], cwd=ROOT, text=True).strip()
        source = f"learntrace[{extras}] @ git+{ROOT.as_uri()}@{commit}"
        pins = ["--constraints", ROOT / "constraints.txt"]
        subprocess.run([uv, "venv", "-q", "--clear", "-p", sys.executable, folder], check=True)
        subprocess.run(
            [uv, "pip", "install", "-q", "-p", folder, "--compile-bytecode", *pins, source],
            check=True,
        )
    return folder / "bin"
