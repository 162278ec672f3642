"""Databases as hosts really have them: shared, pooled, locked down and interrupted."""

import os
import signal
import sqlite3
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count as counting

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from filelock import FileLock
from sqlalchemy import MetaData, create_engine, event, make_url

import learntrace
from learntrace import ConfigurationError, Response
from learntrace.engine.tracer import Tracer
from learntrace.store import schema
from learntrace.store.database import Database
from learntrace.store.engines import open_engine
from scripts.servers import PgBouncer
from tests.support import cli, count, differences, eventually, sql


def changed(url, **parts):
    return make_url(url).set(**parts).render_as_string(hide_password=False)


def tables_by_schema(url):
    query = (
        "SELECT schemaname, count(*) FROM pg_tables WHERE tablename LIKE 'learntrace%' GROUP BY 1"
    )
    return dict(sql(url, query))


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_a_schema_of_our_own_holds_everything_whatever_the_hosts_map(empty_postgres_url, driver):
    url = empty_postgres_url
    cli("migrate", "--database", url, env=os.environ | {"LEARNTRACE_DATABASE_SCHEMA": "Tracing"})
    engine = create_engine(changed(url, drivername=f"postgresql+{driver}"))
    mapped = engine.execution_options(schema_translate_map={None: "school_7"})
    with pytest.raises(ConfigurationError, match=r"schema_translate_map.*database_schema"):
        learntrace.connect(mapped)
    with learntrace.connect(mapped, database_schema="Tracing") as sdk:
        for student in ("ada", "bob"):
            sdk.record_response(student, "q", correct=True)
        sdk.erase_student("ada")
        assert sdk.mastery("bob") and not sdk.mastery("ada")
    with engine.connect() as connection:
        assert "Tracing" not in connection.exec_driver_sql("SHOW search_path").scalar()
        assert compare_metadata(MigrationContext.configure(connection), MetaData()) == []
    engine.dispose()
    assert list(tables_by_schema(url)) == ["Tracing"]
    assert sql(url, 'SELECT student_id FROM "Tracing".learntrace_responses') == [("bob",)]


def test_the_filter_keeps_the_hosts_alembic_off_our_tables(empty_postgres_url):
    sql(empty_postgres_url, "CREATE TABLE alembic_version (version_num text)")
    sql(empty_postgres_url, "CREATE TABLE old_quizzes (id int)")
    assert "learntrace.include_name" in cli("migrate", "--database", empty_postgres_url).stderr
    engine = open_engine(empty_postgres_url, 30)
    with engine.connect() as connection:
        context = MigrationContext.configure(
            connection, opts={"include_name": learntrace.include_name}
        )
        proposed = compare_metadata(context, MetaData())
    engine.dispose()
    assert [(action, table.name) for action, table in proposed] == [("remove_table", "old_quizzes")]


DJANGO = """
import sys, django
from django.conf import settings
from django.core.management import call_command

settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[1]}},
    INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth"],
)
django.setup()
call_command("migrate")
call_command("makemigrations", check=True)
call_command("flush", interactive=False)
"""


def test_djangos_migrations_and_flush_leave_our_tables_alone(tmp_path, sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        sdk.record_response("ada", "q", correct=True)
        subprocess.run([sys.executable, "-c", DJANGO, tmp_path / "learntrace.db"], check=True)
        assert sdk.mastery("ada")[learntrace.OVERALL].attempts == 1


@pytest.mark.parametrize("hosts_engine", [False, True])
def test_pgbouncer_in_transaction_mode(postgres_server, empty_postgres_url, hosts_engine):
    with PgBouncer(postgres_server) as pooler:
        url = pooler.url_of(empty_postgres_url)
        cli("migrate", "--database", url)
        engine = create_engine(changed(url, drivername="postgresql+psycopg"))

        def study(student):
            for number in range(15):
                sdk.record_response(student, number, correct=True)
                assert sdk.mastery(student)[learntrace.OVERALL].attempts == number + 1

        with (
            learntrace.connect(engine if hosts_engine else url) as sdk,
            ThreadPoolExecutor() as pool,
        ):
            list(pool.map(study, range(4)))
        engine.dispose()
        assert differences(url) == []


@pytest.mark.parametrize("server", ["postgres", "mariadb", "mysql"])
def test_what_waiting_cannot_cure_fails_at_once_and_is_named(request, server):
    url = request.getfixturevalue(f"{server}_url")
    wrong = changed(url, password="not-the-password")
    with pytest.raises(ConfigurationError, match=r"(?i)authentication failed|access denied"):
        learntrace.connect(wrong)
    with pytest.raises(ConfigurationError, match="no_such_base"):
        learntrace.connect(changed(url, database="no_such_base"))
    stopped = cli("consume", "--database", wrong, "--kafka", "127.0.0.1:1", status=1, timeout=60)
    assert "refused" in stopped.stderr and "not-the-password" not in stopped.stderr

    name = f"reader_{uuid.uuid4().hex[:8]}"
    if server == "postgres":
        sql(url, f"CREATE USER {name} PASSWORD 'secret'")
        sql(url, f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {name}")
    else:
        sql(url, f"CREATE USER {name}@'127.0.0.1' IDENTIFIED BY 'secret'")
        sql(url, f"GRANT SELECT ON {make_url(url).database}.* TO {name}@'127.0.0.1'")
    with learntrace.connect(changed(url, username=name, password="secret")) as sdk:
        assert sdk.mastery("ada") == {}
        with pytest.raises(ConfigurationError, match=r"denied.*learntrace_tenants"):
            sdk.record_response("ada", "q", correct=True)


def test_a_replica_refuses_writes_by_name(postgres_url):
    name = make_url(postgres_url).database
    sql(postgres_url, f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    with (
        learntrace.connect(postgres_url) as sdk,
        pytest.raises(ConfigurationError, match="replica"),
    ):
        sdk.record_response("ada", "q", correct=True)


@pytest.mark.parametrize("server", ["mariadb", "mysql"])
def test_mysql_reads_a_large_batchs_keys_by_index(request, server):
    url = request.getfixturevalue(f"{server}_url")

    def scanned():
        counters = "'Handler_read_next', 'Handler_read_rnd_next'"
        rows = sql(url, f"SHOW GLOBAL STATUS WHERE Variable_name IN ({counters})")
        return sum(int(value) for _, value in rows)

    def answers(size):
        return [Response(n % 50, "q", correct=True).to_event("default") for n in range(size)]

    with Tracer.open(url) as tracer:
        tracer.apply(answers(20_000))
        sql(url, "ANALYZE TABLE learntrace_responses")
        before = scanned()
        tracer.apply(answers(5000))
    assert scanned() - before < 10_000


@pytest.mark.parametrize("server", ["mariadb", "mysql"])
def test_a_migration_that_is_interrupted_again_and_again_still_finishes(request, server):
    server, name = request.getfixturevalue(f"{server}_server"), f"test_{uuid.uuid4().hex}"
    sql(server.url, f"CREATE DATABASE {name}")
    url, done = changed(server.url, database=name), set()
    with closing(Database(url, 30)) as database:

        @event.listens_for(database.engine, "after_cursor_execute")
        def interrupt(_, __, statement, *___):
            if statement.split()[0] in ("CREATE", "ALTER") and statement not in done:
                done.add(statement)
                raise InterruptedError

        for interruptions in counting():
            try:
                assert schema.migrate(database).version == schema.VERSION
            except InterruptedError:
                continue
            assert interruptions > 20
            break
    with learntrace.connect(url) as sdk:
        sdk.record_response("ada", "q", correct=True)
    assert count(url, "schema") == count(url, "responses") == 1


FREEZES = """
import os, signal, sys, time, learntrace, psycopg
from learntrace.store import tallies

write = psycopg.Copy.write

def write_and_freeze(copy, content):
    write(copy, content)
    if not isinstance(copy.writer, psycopg.copy.FileWriter):
        os.kill(os.getpid(), signal.SIGSTOP)

psycopg.Copy.write = write_and_freeze
# Another thread may take the signal, and this one would run on for a moment.
tallies.add = lambda *_: (os.kill(os.getpid(), signal.SIGSTOP), time.sleep(60))
learntrace.connect(sys.argv[1]).record_response("ada", "q", correct=False)
"""


@pytest.mark.parametrize("server", ["postgres", "mysql"])
def test_a_writer_that_freezes_with_its_locks_loses_them(request, server):
    """On PostgreSQL it freezes inside COPY, where none of the server's timeouts applies."""
    url = request.getfixturevalue(f"{server}_url")

    def recorded():
        try:
            return sdk.record_response("ada", "q", correct=True, event_id="second")
        except learntrace.UnavailableError:
            return None

    with learntrace.connect(url) as sdk:
        sdk.record_response("ada", "q", correct=True)
        with subprocess.Popen([sys.executable, "-c", FREEZES, url]) as frozen:
            try:
                assert os.WSTOPSIG(os.waitpid(frozen.pid, os.WUNTRACED)[1]) == signal.SIGSTOP
                eventually(recorded, 40)
            finally:
                frozen.kill()
    assert sql(url, "SELECT score FROM learntrace_responses") == [(1,), (1,)]


@pytest.mark.parametrize(
    ("version", "is_faulty"),
    [((3, 40, 1), True), ((3, 51, 2), True), ((3, 50, 7), False), ((3, 51, 3), False)],
)
def test_where_a_checkpoint_may_race_a_write_processes_take_turns(
    tmp_path, sqlite_url, monkeypatch, version, is_faulty
):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    with learntrace.connect(sqlite_url, database_timeout_s=0.3) as sdk:
        with FileLock(tmp_path / "learntrace.db-lock"), ThreadPoolExecutor() as pool:
            write = pool.submit(sdk.record_response, "ada", "q", correct=True, event_id=1)
            assert isinstance(write.exception(), learntrace.UnavailableError) == is_faulty
        sdk.record_response("ada", "q", correct=True, event_id=1)
    assert count(sqlite_url, "responses") == 1


def test_too_old_an_sqlite_is_refused(sqlite_url, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 37, 2))
    with pytest.raises(ConfigurationError, match=r"3\.38"):
        learntrace.connect(sqlite_url)
