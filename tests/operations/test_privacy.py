import json
import random
import stat
import subprocess
import sys
from datetime import UTC, datetime

import pytest

import learntrace
from tests.faults import tools
from tests.formats.support import SITE, statement, uuid, voiding
from tests.support import count, differences, drain, everything, sql

NAME = "ada-lovelace"


def study(sdk, student=NAME):
    for number in range(3):
        sdk.record_response(
            student, "q", correct=True, skills=["sums"], event_id=number, context={"by": student}
        )
    sdk.regrade(student, 0, score=0.5)


def test_export_has_every_row_and_erasure_leaves_none(database_url):
    with learntrace.connect(database_url) as sdk:
        study(sdk)
        study(sdk, "bob-kahn")  # "bob" can occur by chance in a state's base64
        held = json.loads(json.dumps(sdk.export_student(NAME)))
        for table in ("responses", "corrections", "student_states", "mastery"):
            assert 2 * len(held[table]) == count(database_url, table) > 0
        assert held["responses"][0]["context"] == {"by": NAME}
        assert "bob-kahn" not in json.dumps(held)
        sdk.erase_student(NAME)
        assert NAME not in everything(database_url)
        assert sdk.mastery(NAME) == {}
        assert sdk.mastery("bob-kahn")["sums"].attempts == 3
        sdk.record_response(NAME, "q", correct=True)
        assert sdk.mastery(NAME)["sums"].attempts == 1
    assert differences(database_url) == []


def test_erased_students_leave_no_bytes_in_the_sqlite_files(tmp_path, sqlite_url):
    rng, students = random.Random(0), [f"pupil-{number:04}-x" for number in range(400)]
    with learntrace.connect(sqlite_url) as sdk:
        # Rows that arrive out of order split pages, which leaves copies of them behind.
        for _ in range(60):
            sdk.record_responses(
                learntrace.Response(student, "q", correct=True, event_id=rng.getrandbits(128))
                for student in rng.choices(students, k=200)
            )
        for student in students[::2]:
            sdk.erase_student(student)
        files = list(tmp_path.glob("learntrace.db*"))
        content = b"".join(path.read_bytes() for path in files)
        assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert students[1].encode() in content
    assert [student for student in students[::2] if student.encode() in content] == []


def test_importing_an_erased_student_again_brings_nothing_back(tmp_path, sqlite_url):
    timed, untimed = tmp_path / "timed.csv", tmp_path / "untimed.csv"
    timed.write_text(f"student_id,question_id,correct,timestamp\n{NAME},q,1,2024-01-01T00:00:00Z\n")
    untimed.write_text(f"student_id,question_id,correct\n{NAME},q,1\nbob,q,0\n")
    tools.command("erase-student", NAME, "--database", sqlite_url)
    for path in (timed, untimed):
        tools.command("import", path, "--database", sqlite_url)
    assert count(sqlite_url, "responses") == 1
    assert NAME not in everything(sqlite_url)


def test_tenants_are_apart_unless_a_command_spans_them(sqlite_url):
    with learntrace.connect(sqlite_url, tenant="north") as north:
        south, west = north.for_tenant("south"), north.for_tenant("west")
        study(north)
        assert south.mastery(NAME) == {}
        assert south.export_student(NAME)["responses"] == []
        study(south)
        study(west)
        south.erase_student(NAME)
        assert north.mastery(NAME)["sums"].attempts == 3
    everywhere = [NAME, "--all-tenants", "--database", sqlite_url]
    held = json.loads(tools.command("export-student", *everywhere))
    assert {row["tenant"] for row in held["responses"]} == {"north", "west"}
    tools.command("erase-student", *everywhere)
    assert NAME not in everything(sqlite_url)


def test_neither_the_backlog_nor_a_replay_brings_an_erased_student_back(on_kafka, postgres_url):
    def reject(tenant):
        bad = tools.message(NAME, version=2, tenant=tenant)
        tools.produce(on_kafka.kafka, on_kafka.topic, [bad], f"{tenant}/{NAME}".encode())

    reject("default")
    reject("has only rejects")
    drain()
    with learntrace.connect() as sdk, learntrace.connect() as other:
        assert len(sdk.export_student(NAME, all_tenants=True)["rejects"]) == 2
        study(other)
        other.record_response(NAME, "q", score=1.0, occurred_at=datetime(2020, 1, 1, tzinfo=UTC))
        sdk.erase_student(NAME, all_tenants=True)
        assert other.mastery(NAME) == {}
    for _ in ("the backlog", "a replay"):
        drain()
        assert NAME not in everything(postgres_url)
        sql(postgres_url, "UPDATE learntrace_positions SET next_offset = 0")


def test_no_retry_regrade_or_resent_statement_brings_the_id_back(database_url):
    untimed = statement(NAME, id=uuid(1), timestamp=None)
    with learntrace.connect(database_url) as sdk:
        study(sdk)
        sdk.record_xapi(untimed, site=SITE)
        sdk.erase_student(NAME)
        study(sdk)
        sdk.retract(NAME, 1)
        assert sdk.record_xapi(untimed, site=SITE)[0].outcome == "skipped"
        sdk.record_xapi(voiding(uuid(1)))
        assert NAME not in everything(database_url)
        sdk.record_response(NAME, "q", correct=True, event_id="a new life")
        study(sdk)
        assert sdk.mastery(NAME)["sums"].attempts == 1
    assert differences(database_url) == []


def test_nor_does_the_regrade_of_an_answer_that_the_erasure_overtook(on_kafka, postgres_url):
    with learntrace.connect() as sdk, learntrace.connect(kafka="") as direct:
        sdk.record_response(NAME, "q", correct=True, event_id=1)
        direct.erase_student(NAME)
        direct.regrade(NAME, 1, score=0.5)
    drain()
    assert NAME not in everything(postgres_url)


@pytest.mark.parametrize("before_the_upgrade", [False, True])
def test_postgresqls_statistics_hold_nothing_personal(postgres_url, before_the_upgrade):
    with learntrace.connect(postgres_url) as sdk:
        study(sdk)
        sdk.record_xapi(statement(NAME), site=SITE)
        if before_the_upgrade:
            sql(postgres_url, "ALTER TABLE learntrace_responses ALTER context SET STATISTICS -1")
        sql(postgres_url, "ANALYZE")
        if before_the_upgrade:
            assert NAME in repr(sql(postgres_url, "SELECT pg_stats::text FROM pg_stats"))
            sql(postgres_url, "UPDATE learntrace_schema SET version = 2")
            sql(postgres_url, "UPDATE learntrace_alembic_version SET version_num = '0002'")
            tools.command("migrate", "--database", postgres_url)
        sdk.erase_student(NAME)
    found = repr(sql(postgres_url, "SELECT pg_stats::text FROM pg_stats"))
    assert "learntrace_responses" in found
    assert NAME not in found and NAME.encode().hex() not in found


ERASES = """
import sys, learntrace
with learntrace.connect(sys.argv[1]) as sdk:
    written = lambda: int(open("/proc/self/io").read().split()[3])
    before = written()
    sdk.erase_student(sys.argv[2])
    print(written() - before)
"""


def test_an_erasure_in_a_large_file_writes_little_and_leaves_no_row_behind(tmp_path, sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        filler = {"text": "x" * 3900}
        sdk.record_responses(
            learntrace.Response(n % 300, "q", correct=True, context=filler) for n in range(9000)
        )
        study(sdk)
    program = [sys.executable, "-c", ERASES, sqlite_url, NAME]
    written, content = subprocess.check_output(program), (tmp_path / "learntrace.db").read_bytes()
    assert int(written) < len(content) / 50
    assert NAME.encode() not in content
