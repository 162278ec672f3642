"""An embedded client keeps to its database, as the kernel sees it."""

import os
import re
import subprocess
import sys
from pathlib import Path

PROGRAM = """
import time, learntrace
with learntrace.connect() as sdk:
    sdk.record_response("ada", "q1", correct=True, skills=["fractions"])
    sdk.mastery("ada"), sdk.predict("ada", ["q1"]), sdk.next_question("ada")
time.sleep(1)
"""
WRITES = r"^\d+ +(creat|mkdir|rename|link|symlink|open.*O_(WRONLY|RDWR|CREAT))"


def test_embedded_use_opens_no_connection_and_writes_only_its_database(tmp_path):
    for folder in ("home", "app"):
        (tmp_path / folder).mkdir()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
    trace = ["strace", "-f", "-e", "trace=%network,%file", "-o", tmp_path / "calls"]
    program = [sys.executable, "-B", "-c", PROGRAM]
    subprocess.run([*trace, *program], cwd=tmp_path / "app", env=environment, check=True)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert [call for call in calls if "AF_INET" in call] == []
    written = {re.search(r'"(.*?)"', call)[1] for call in calls if re.match(WRITES, call)}
    database = tmp_path / "app" / "learntrace.db"
    assert str(database) in written
    assert {path for path in written if not path.startswith(str(database))} == set()


def test_the_hosts_own_choice_of_telemetry_stands(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "true")
    program = "import os, learntrace.model.runtime; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "true\n"


def test_no_error_drops_its_cause():
    root = Path(__file__).parents[2]
    sources = list(root.glob("*/learntrace*/**/*.py"))
    assert len(sources) > 100
    assert [path.name for path in sources if "from None" in path.read_text()] == []
