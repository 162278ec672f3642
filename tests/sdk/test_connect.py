import logging
import pickle
import traceback

import psycopg
import pytest
from sqlalchemy import create_engine, event, make_url

import learntrace
from learntrace import ConfigurationError, OutcomeUnknownError
from scripts.servers import free_port
from tests.support import count, sql


def test_arguments_come_before_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("LEARNTRACE_DATABASE_URL", f"sqlite:///{tmp_path / 'environment.db'}")
    learntrace.connect(tmp_path / "argument?.db").close()
    assert [path.name for path in tmp_path.iterdir()] == ["argument?.db"]
    learntrace.connect().close()
    assert (tmp_path / "environment.db").exists()


def test_the_embedded_file_stays_put_when_the_host_changes_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with learntrace.connect() as sdk:
        monkeypatch.chdir(tmp_path.parent)
        sdk.record_response("ada", "q1", correct=True)
    with learntrace.connect(tmp_path / "learntrace.db") as sdk:
        assert sdk.mastery("ada")


@pytest.mark.parametrize(
    ("options", "begins_by_itself"),
    [({}, False), ({}, True), ({"autocommit": True}, False), ({"autocommit": False}, False)],
)
def test_the_hosts_sqlite_engine_is_used_and_left_open(sqlite_url, options, begins_by_itself):
    learntrace.connect(sqlite_url).close()
    engine = create_engine(sqlite_url, connect_args=options)
    if begins_by_itself:
        event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    with learntrace.connect(engine) as sdk:
        for student in ("ada", "bob"):
            sdk.record_response(student, "q1", correct=True)
        sdk.erase_student("bob")
        assert sdk.mastery("ada")
    with engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM learntrace_responses").scalar() == 1
    engine.dispose()
    assert count(sqlite_url, "responses") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kafka": "127.0.0.1:1"}, "no database"),
        ({"database": "postgresql://me:hunter@2@127.0.0.1/db"}, "%40"),
        ({"database": "hunter"}, "cannot be read"),
        ({"database": "postgresql://me:hunter@127.0.0.1:port/db"}, "cannot be read"),
        ({"database": "postgresql://me:hunter/db"}, "cannot be read"),
        ({"database": "sqlite://", "kafka_options": "hunter"}, "kafka_options"),
        ({"database": "sqlite://", "pasword": "hunter"}, "pasword"),
        ({"database": "oracle://me:hunter@127.0.0.1/db"}, "does not run on oracle"),
        ({"database": "postgresql+pg8000://me:hunter@127.0.0.1/db"}, "not installed"),
        ({"database": "sqlite+aiosqlite://"}, "asyncio"),
        ({"database": "postgresql+psycopg_async://me:hunter@127.0.0.1/db"}, "asyncio"),
        ({"database": "sqlite:////no/such/folder/x.db"}, "Cannot create"),
        ({"database": "sqlite://", "topic": "a b"}, "topic"),
        ({"database": "sqlite://", "topik": "a"}, "topik"),
        ({"database": "sqlite://", "kafka": "127.0.0.1:1", "kafka_options": {"acks": 0}}, "acks"),
        (
            {"database": "sqlite://", "kafka": "127.0.0.1:1", "kafka_options": {"x": "hunter"}},
            "'x'",
        ),
    ],
)
def test_wrong_settings_are_named_without_their_secrets(arguments, message):
    with pytest.raises(ConfigurationError, match=message) as raised:
        learntrace.connect(**arguments)
    assert "hunter" not in "".join(traceback.format_exception(raised.value))


def test_a_file_that_is_not_a_database_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("not a database, but worth keeping" * 10)
    with pytest.raises(learntrace.LearntraceError, match="not a database"):
        learntrace.connect(path)
    assert path.read_text().startswith("not a database")


def test_with_neither_store_the_error_carries_the_ids_to_retry_with(caplog):
    caplog.set_level(logging.DEBUG)
    url = f"postgresql://me:hunter@127.0.0.1:{free_port()}/db"
    with learntrace.connect(url, kafka=f"127.0.0.1:{free_port()}") as sdk:
        with pytest.raises(OutcomeUnknownError) as one:
            sdk.record_response("ada", "q1", correct=True)
        with pytest.raises(OutcomeUnknownError) as many:
            sdk.record_responses(
                learntrace.Response("ada", "q1", correct=True, event_id=id_) for id_ in "ab"
            )
        with pytest.raises(learntrace.UnavailableError):
            sdk.mastery("ada")
    assert one.value.event_id in str(one.value)
    assert pickle.loads(pickle.dumps(many.value)).event_ids == ("a", "b")  # as Celery would
    assert "hunter" not in caplog.text + "".join(traceback.format_exception(one.value))


def test_an_erasure_or_a_repair_names_no_id_to_retry_with(embedded, monkeypatch):
    def fail(*_, **__):
        raise learntrace.UnavailableError("The database is down.")

    monkeypatch.setattr("learntrace.engine.tracer.Tracer.apply", fail)
    with pytest.raises(OutcomeUnknownError, match=r"safe to repeat\.$") as erasure:
        embedded.erase_student("ada")
    with pytest.raises(OutcomeUnknownError, match=r"safe to repeat\.$") as repair:
        embedded.merge_students("guest", into="ada")
    assert erasure.value.event_id is repair.value.event_id is None


def test_a_failure_keeps_the_drivers_error_without_the_password_or_the_rows(postgres_url):
    sql(postgres_url, "ALTER TABLE learntrace_responses ADD CHECK (score < 1)")
    student = "a student's id"
    with learntrace.connect(postgres_url) as sdk, pytest.raises(ConfigurationError) as raised:
        sdk.record_response(student, "q1", correct=True)
    assert isinstance(raised.value.__cause__, psycopg.errors.CheckViolation)
    text = "".join(traceback.format_exception(raised.value))
    assert student not in text and make_url(postgres_url).password not in text
