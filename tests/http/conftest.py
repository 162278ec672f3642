import pytest
from fastapi.testclient import TestClient

import learntrace
from learntrace_consumer.http.app import create_app
from learntrace_consumer.http.tokens import parse_tokens
from tests.formats.support import SITE
from tests.http.support import TOKENS, headers


@pytest.fixture
def sdk(sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        yield sdk


@pytest.fixture
def app(sdk):
    return create_app(sdk, parse_tokens(TOKENS), origins=[SITE], xapi_site=SITE)


@pytest.fixture
def http(app):
    with TestClient(app, headers=headers("all")) as client:
        yield client
