"""What earlier releases stored still opens whole. Add files for each new format; never edit one."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import learntrace
from learntrace.engine.tracer import Tracer
from learntrace.types.events import decode
from tests.senders.support import answers
from tests.support import count, differences

HERE = Path(__file__).parent
# Ada's answers are in the events, and the database is the result of applying them.
EXPECTED = {
    "fractions": (2, pytest.approx(0.75374, abs=1e-4)),
    "ratios": (1, pytest.approx(0.71212, abs=1e-4)),
}


def apply_events(tracer):
    return tracer.apply([*map(decode, (HERE / "events-1.jsonl").read_bytes().splitlines())])


def after_last_answers(url):
    with learntrace.connect(url) as sdk:
        changes = sdk.history("ada")
        assert sdk.mastery("erased") == {}
        return {one.skill: (sdk.mastery("ada")[one.skill].attempts, one.after) for one in changes}


def test_events_and_a_bundle_of_format_1(sqlite_url):
    with Tracer.open(sqlite_url) as tracer:
        tracer.models.activate("default", (HERE / "model-1.bundle").read_bytes())
        apply_events(tracer)
    assert after_last_answers(sqlite_url) == EXPECTED


def restore(schema, folder):
    with closing(sqlite3.connect(folder / "learntrace.db")) as connection:
        connection.executescript((HERE / f"database-{schema}.sql").read_text())


@pytest.mark.parametrize("schema", [1, 2, 3])
def test_a_database_of_each_schema(schema, tmp_path, sqlite_url):
    restore(schema, tmp_path)
    with Tracer.open(sqlite_url) as tracer:
        apply_events(tracer)  # the log knows its events, and the marker its student
    assert count(sqlite_url, "responses WHERE tenant = 'default'") == 3
    assert differences(sqlite_url) == []
    assert after_last_answers(sqlite_url) == EXPECTED


def test_the_repairs_of_schema_3_stay_in_force(tmp_path, sqlite_url):
    """There, guest was merged into bob, frac renamed, and v2 made the same as v1, with key B."""
    restore(3, tmp_path)
    with learntrace.connect(sqlite_url, tenant="repaired") as sdk:
        sdk.record_response("guest", "v2", correct=False, choice="B", skills=["frac"], course="7b")
    found = answers(sqlite_url, "student_id, question_id, skills, score, course", "repaired")
    assert found == [("bob", "v1", '["fractions"]', 1, "7b")] * 3
    assert differences(sqlite_url) == []
