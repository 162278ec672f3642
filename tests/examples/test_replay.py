import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from learntrace_training.data.simulation import simulate

ROOT = Path(__file__).parents[2]


@pytest.mark.timeout(900)
def test_stored_predictions_equal_evaluates_and_torchs(tmp_path):
    answers = pl.DataFrame(list(simulate(30, 30, questions=40)), orient="row")
    answers = answers.with_columns(pl.col("skills").list.join("|"))
    answers.drop("occurred_at").write_csv(tmp_path / "answers.csv")
    replay = [sys.executable, ROOT / "examples/replay.py", tmp_path / "answers.csv", "--model=elo"]
    done = subprocess.run([ROOT / "scripts/services", *replay], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Recorded 900 responses" in done.stdout
    assert done.stdout.count("Largest difference") == 2
