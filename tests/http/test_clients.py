"""`learntrace serve` as other programs meet it."""

import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from uuid import UUID

import httpx
import pytest
import tincan

from tests.formats.support import ANSWERED, SITE
from tests.http.support import TOKENS, headers, secret
from tests.support import LEARNTRACE, cli, eventually


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    log = folder / "log"
    clean = {name: value for name, value in os.environ.items() if "LEARNTRACE" not in name}
    command = [LEARNTRACE, "serve", "--port", "0", "--xapi-site", SITE]
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, cwd=folder, env=clean | {"LEARNTRACE_TOKENS": TOKENS}, stderr=output
        ) as process,
    ):
        try:
            yield eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+", log.read_text()))[0]
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text()


def test_it_does_not_start_without_a_token(tmp_path):
    assert "LEARNTRACE_TOKENS" in cli("serve", status=1, cwd=tmp_path).stderr


@pytest.mark.parametrize("command", [["serve"], ["demo", "--web"]])
def test_a_busy_port_is_one_line_with_its_remedy(tmp_path, command):
    environment = os.environ | {"LEARNTRACE_TOKENS": TOKENS}
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        done = cli(*command, "--port", port, status=1, cwd=tmp_path, env=environment)
    assert done.stdout + done.stderr == (
        f"Error: Port {port} on 127.0.0.1 is in use. Stop what uses it, or give another --port.\n"
    )


def test_open_edxs_client_moves_mastery_and_voids(server):
    lrs = tincan.RemoteLRS(endpoint=f"{server}/xapi/", username="edx", password=secret("write"))
    ada = tincan.Agent(account=tincan.AgentAccount(home_page=SITE, name="ada"))

    def answer(number):
        return tincan.Statement(
            id=UUID(int=number, version=4),
            actor=ada,
            verb=tincan.Verb(id=ANSWERED),
            object=tincan.Activity(id=f"{SITE}/q{number}"),
            result=tincan.Result(score=tincan.Score(raw=2, min=0, max=2)),
        )

    with httpx.Client(base_url=server, headers=headers("all"), trust_env=False, timeout=60) as http:

        def mastery():
            return http.get("/v1/mastery?student_id=ada&skill=sums").json()["sums"]

        questions = [{"question_id": f"{SITE}/q{n}", "skills": ["sums"]} for n in range(4)]
        http.post("/v1/questions", json=questions)
        before = mastery()
        assert lrs.about().content.version == ["1.0.3"]
        assert lrs.save_statement(answer(0)).response.status == 204
        saved = lrs.save_statements([answer(number) for number in range(4)])
        assert [one.id for one in saved.content] == [answer(number).id for number in range(4)]
        assert mastery()["attempts"] == 4
        assert mastery()["probability"] > before["probability"]
        void = tincan.Statement(
            actor=tincan.Agent(mbox="mailto:teacher@school.example"),
            verb=tincan.Verb(id="http://adlnet.gov/expapi/verbs/voided"),
            object=tincan.StatementRef(id=answer(2).id),
        )
        assert lrs.save_statement(void).success
        assert mastery()["attempts"] == 3


def test_schemathesis_finds_no_server_error(server, tmp_path):
    options = {
        "--checks": "not_a_server_error,response_schema_conformance,status_code_conformance",
        "--phases": "examples,coverage,fuzzing",
        "--max-examples": "15",
        "--seed": "1",
        "--request-timeout": "60",
        "--suppress-health-check": "too_slow",
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server}/openapi.json"]
    command += [f"{name}={value}" for name, value in options.items()]
    command += [f"--header={name}: {value}" for name, value in headers("all").items()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_idle_strangers_keep_nobody_out_and_are_dropped(server):
    address = "127.0.0.1", int(server.rpartition(":")[2])
    with ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(address, 60)) for _ in range(520)]
        idle[0].sendall(b"GET /health HTTP/1.1\r\nHost: ")
        reply = httpx.get(
            f"{server}/v1/mastery?student_id=a", headers=headers("all"), trust_env=False, timeout=60
        )
        assert reply.status_code == 200
        assert {one.recv(1) for one in idle} == {b""}
