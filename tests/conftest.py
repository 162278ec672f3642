"""Real servers for the tests. Each starts once per test process, when a test first needs it."""

import gc
import os
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import make_url

from learntrace.store import schema
from learntrace.store.database import open_database
from learntrace.types.settings import Settings
from scripts.servers import Kafka, MariaDB, MySQL, Postgres
from tests.support import sql

gc.set_threshold(100_000)  # with torch loaded, each full collection takes long
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_ambient_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("LEARNTRACE_") and name != "LEARNTRACE_CACHE_DIR":
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the public data sets are not in ../shared")
    return folder


@pytest.fixture(scope="session")
def kafka_server():
    with Kafka() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb_server():
    with MariaDB() as server:
        yield server


@pytest.fixture(scope="session")
def mysql_server():
    with MySQL() as server:
        # No test crashes it, and each makes two dozen tables.
        sql(server.url, "SET GLOBAL innodb_flush_log_at_trx_commit = 0, sync_binlog = 0")
        yield server


def _new_database(server):
    name = f"test_{uuid.uuid4().hex}"
    sql(server.url, f"CREATE DATABASE {name}")
    return make_url(server.url).set(database=name).render_as_string(hide_password=False)


def _migrated(url):
    with closing(open_database(url, Settings())) as database:
        schema.migrate(database)
    return url


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'learntrace.db'}"


@pytest.fixture
def empty_postgres_url(postgres_server):
    return _new_database(postgres_server)


@pytest.fixture
def postgres_url(empty_postgres_url):
    return _migrated(empty_postgres_url)


@pytest.fixture
def mariadb_url(mariadb_server):
    return _migrated(_new_database(mariadb_server))


@pytest.fixture
def mysql_url(mysql_server):
    return _migrated(_new_database(mysql_server))


@pytest.fixture(params=["sqlite", "postgres", "mariadb", "mysql"])
def database_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def on_kafka(kafka_server, postgres_url, monkeypatch):
    """Sets the environment to a new topic and database, for this process and its children."""
    from learntrace_consumer.ops.topic import ensure_topic

    name = f"test-{uuid.uuid4().hex}"
    monkeypatch.setenv("LEARNTRACE_KAFKA", kafka_server.address)
    monkeypatch.setenv("LEARNTRACE_DATABASE_URL", postgres_url)
    monkeypatch.setenv("LEARNTRACE_TOPIC", name)
    monkeypatch.setenv("LEARNTRACE_GROUP", name)
    monkeypatch.setenv("LEARNTRACE_PARTITIONS", "4")
    # Tests that mean to use Kafka must not fall back to SQL because the machine is busy.
    monkeypatch.setenv("LEARNTRACE_KAFKA_TIMEOUT_S", "20")
    ensure_topic(Settings())
    return Settings()
