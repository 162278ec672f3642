from contextlib import ExitStack
from dataclasses import dataclass

import pytest
from sqlalchemy import create_engine

import learntrace
from tests.support import worker_thread


@dataclass
class Deployment:
    url: str
    stack: ExitStack
    database: object = None

    def connect(self, **options):
        return self.stack.enter_context(learntrace.connect(self.database or self.url, **options))


@pytest.fixture(params=["sqlite", "postgres", "host_engine", "mariadb", "mysql", "kafka"])
def deployment(request):
    """Every way to run learntrace. The contract is the same on all of them."""
    if request.param == "kafka":
        request.getfixturevalue("on_kafka")
    store = request.param if request.param in ("sqlite", "mariadb", "mysql") else "postgres"
    url = request.getfixturevalue(f"{store}_url")
    with ExitStack() as stack:
        deployment = Deployment(url, stack)
        if request.param == "kafka":
            stack.enter_context(worker_thread())
        elif request.param == "host_engine":
            # Another driver, and the one isolation level that would break transactions.
            host_url = url.replace("postgresql://", "postgresql+psycopg2://")
            deployment.database = create_engine(host_url, isolation_level="AUTOCOMMIT")
            stack.callback(deployment.database.dispose)
        yield deployment


@pytest.fixture
def sdk(deployment):
    return deployment.connect()


@pytest.fixture
def embedded(sqlite_url):
    with learntrace.connect(sqlite_url) as client:
        yield client
