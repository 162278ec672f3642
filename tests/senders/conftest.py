import os
import re
import subprocess

import pytest

import learntrace
from tests.formats.support import SITE
from tests.senders.support import Server
from tests.support import LEARNTRACE, eventually

TENANTS = "edx_singly", "edx_bulk", "ralph", "npm", "h5p", "caliper", "wrong"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """`learntrace serve`, where each sender's token leads to a tenant of its own."""
    folder = tmp_path_factory.mktemp("serve")
    log, database = folder / "log", f"sqlite:///{folder}/learntrace.db"
    tokens = ",".join(f"{Server.token(name)}:write:{name}" for name in TENANTS)
    command = [LEARNTRACE, "serve", "--port", "0", "--xapi-site", SITE]
    environment = {name: value for name, value in os.environ.items() if "LEARNTRACE" not in name}
    environment["LEARNTRACE_TOKENS"] = tokens
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, env=environment, stderr=output) as process,
    ):
        try:
            address = eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+", log.read_text()))
            yield Server(address[0], database, log)
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text()


@pytest.fixture
def sdk(sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        yield sdk
