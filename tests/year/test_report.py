import json
import random
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

import learntrace
from learntrace.engine.tracer import Tracer
from learntrace.model.bundle import starter_bytes
from tests.bundles import variant
from tests.faults import tools

QUESTIONS = {f"q{number}": [f"<k{number % 3}>"] for number in range(30)}


@pytest.fixture
def report(sqlite_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *more: json.loads(
        tools.command("report", "--json", "--database", sqlite_url, *more)
    )


def school(url, students):
    rng, start = random.Random(0), datetime.now(UTC) - timedelta(days=60)
    with learntrace.connect(url) as sdk:
        for day, (question, skills) in enumerate([*QUESTIONS.items()] * 2):
            sdk.record_responses(
                learntrace.Response(
                    number,
                    question,
                    correct=rng.random() < 0.3 + 0.65 * number / students,
                    skills=skills,
                    occurred_at=start + timedelta(days=day),
                )
                for number in range(students)
                if number % 10 or day > 50
            )


def test_it_waits_for_live_answers(report):
    assert report()["good"] is None and "Too early" in report()["verdict"]


def test_a_good_model_by_week_skill_and_group(report, sqlite_url, tmp_path):
    school(sqlite_url, 60)
    rows = (f"{number};{'tiny' if number < 2 else number % 2}" for number in range(60))
    (tmp_path / "groups.csv").write_text("Classes\n\nStudent ID;Class\n" + "\n".join(rows))
    found = report("--groups", "groups.csv", "--metrics", "live.prom")
    recent = found["recent"]["all"]
    assert (found["good"], found["retrain"]) == (True, False)
    assert recent["model"]["auc"] > 0.65 > 0.55 > recent["baseline"]["auc"]
    assert recent["answers"] == 28 * 54 + 9 * 6 and found["students"]["new"]["answers"] == 9 * 6
    assert len(found["week"]) >= 8 and list(found["group"]) == ["0", "1"]
    page = (tmp_path / "report.html").read_text()
    assert "<strong>The model is good" in page and "&lt;k0&gt;" in page and "<k0>" not in page
    families = text_string_to_metric_families((tmp_path / "live.prom").read_text())
    aucs = next(one for one in families if one.name == "learntrace_live_auc").samples
    for _, labels, value, *_ in aucs:
        assert found[labels["by"]][labels["slice"]][labels["of"]]["auc"] == value
    assert len(aucs) > 20


def test_a_bad_model_is_called_bad_and_a_better_candidate_better(report, sqlite_url, tmp_path):
    with Tracer.open(sqlite_url) as tracer:
        tracer.models.activate("default", variant(question_skills=QUESTIONS, shift=4))
    school(sqlite_url, 40)
    (tmp_path / "candidate").write_bytes(starter_bytes())
    found = report("--candidate", "candidate")
    assert (found["good"], found["retrain"]) == (False, True)
    assert "candidate is better" in found["verdict"]
    active, candidate = (found["comparison"][one]["model"] for one in ("active", "candidate"))
    assert active == pytest.approx(found["recent"]["all"]["model"], abs=1e-3)
    assert candidate["log_loss"] < active["log_loss"]
