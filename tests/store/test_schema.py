import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

import learntrace
from learntrace.engine.tracer import Tracer
from learntrace.store import schema
from learntrace.store.database import Database
from learntrace.store.tables import metadata
from learntrace_migrations import VERSION_TABLE
from tests.support import cli, count, sql


def test_the_alembic_head_equals_the_table_definitions(database_url):
    with Tracer.open(database_url) as tracer, tracer.database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        # Alembic does not compare primary keys, and reads by key depend on their order.
        for table in metadata.tables.values():
            key = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert key == [column.name for column in table.primary_key]
        assert tracer.require_schema().version == schema.VERSION


def test_a_shared_database_is_migrated_only_on_request(empty_postgres_url):
    sql(empty_postgres_url, "CREATE TABLE alembic_version AS SELECT 'the LMS' AS version_num")
    with pytest.raises(learntrace.SchemaError, match="learntrace migrate"):
        learntrace.connect(empty_postgres_url)
    assert "has schema" in cli("migrate", "--database", empty_postgres_url).stdout
    learntrace.connect(empty_postgres_url).close()
    assert sql(empty_postgres_url, "SELECT * FROM alembic_version") == [("the LMS",)]


def test_migrations_that_race_make_one_schema(empty_postgres_url):
    def migrate(_):
        with closing(Database(empty_postgres_url, 30)) as database:
            return schema.migrate(database)

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(migrate, range(3)))) == 1


def test_threads_can_create_different_embedded_databases_at_once(tmp_path):
    def use(number):
        with learntrace.connect(tmp_path / f"{number}.db") as sdk:
            sdk.record_response("ada", "q", correct=True)
            return len(sdk.mastery("ada"))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(use, range(8))) == [1] * 8


def test_processes_that_start_together_share_one_new_file(tmp_path, sqlite_url):
    program = "import learntrace; learntrace.connect().record_response('ada', 'q', correct=True)"
    processes = [subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert count(sqlite_url, "responses") == 4


def test_a_newer_schema_serves_the_clients_that_it_names(database_url):
    learntrace.connect(database_url).close()
    sql(database_url, "UPDATE learntrace_schema SET version = version + 1")
    sql(database_url, "ALTER TABLE learntrace_responses ADD COLUMN added_later INTEGER")
    with learntrace.connect(database_url) as sdk:
        sdk.record_response("ada", "q", correct=True)
    sql(database_url, "UPDATE learntrace_schema SET oldest_client = version")
    with pytest.raises(learntrace.SchemaError, match="Upgrade learntrace"):
        learntrace.connect(database_url)


def test_no_index_can_be_taken_in_place_of_the_primary_key_for_a_new_tenant(postgres_url):
    rivals = """
        SELECT other.indexrelid::regclass::text, other.indpred IS NOT NULL
        FROM pg_index other JOIN pg_index own USING (indrelid)
        WHERE own.indisprimary AND NOT other.indisprimary AND own.indkey[0] = other.indkey[0]
        AND indrelid::regclass::text LIKE 'learntrace%'
    """
    is_partial = dict(sql(postgres_url, rivals))
    assert is_partial and all(is_partial.values()), is_partial
