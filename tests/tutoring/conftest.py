import pytest

import learntrace.testing


@pytest.fixture
def sdk():
    with learntrace.testing.connect() as client:
        yield client
