import json

import pytest
from typer.testing import CliRunner

from learntrace_cli.main import app


@pytest.fixture
def write(tmp_path):
    def write(content, name="answers.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def command(sqlite_url):
    """Runs `learntrace` in this process, on one database, and gives what it printed."""

    def command(*arguments, status=0, database=sqlite_url):
        arguments = [*map(str, arguments), "--database", database]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stdout

    return command


@pytest.fixture
def imported(command):
    return lambda *arguments, **more: json.loads(command("import", "--json", *arguments, **more))
