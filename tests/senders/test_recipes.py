"""The guide's recipes, with the real senders of `make senders`, against `learntrace serve`."""

import json
import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

import learntrace
from scripts.servers import free_port
from tests.formats.support import SITE, statement, uuid, voiding
from tests.senders.support import ENVIRONMENT, code_in, installed, run
from tests.support import cli, eventually

HERE = Path(__file__).parent
COURSE = "course-v1:Org+M1+2024"
BLOCK = "block-v1:Org+M1+2024+type@problem+block@"
# By problem: each attempt's parts, and the running grade after it.
ATTEMPTS = {
    "highest": [([0], 0), ([1], 1), ([0], 1)],
    "first": [([0], 0), ([1], 0), ([0], 0)],
    "average": [([0], 0), ([1], 0.5), ([0], 0.33)],
    "last_of_two": [([0, 0], 0), ([1, 0], 1), ([0, 1], 1), ([1, 1], 2)],
    "highest_of_two": [([1, 1], 2), ([0, 0], 2)],
}


def tracking_events():
    for problem, attempts in ATTEMPTS.items():
        for number, (parts, grade) in enumerate(attempts, 1):
            submission = {
                f"{problem}_{place}_1": {
                    "question": "Which are <b>even</b>?",
                    "answer": ["4", "2"] if right else ["3"],
                    "response_type": "choiceresponse",
                    "correct": bool(right),
                }
                for place, right in enumerate(parts, 2)
            }
            data = {"problem_id": BLOCK + problem, "attempts": number, "submission": submission}
            data |= {"success": "correct" if all(parts) else "incorrect"}
            yield "problem_check", data | {"grade": grade, "max_grade": len(parts)}
    yield "showanswer", {"problem_id": f"{BLOCK}first"}


@pytest.fixture(scope="module")
def open_edx(server):
    url = re.search(r"route URL\s+`(.*?)`", server.recipe("Open edX", "edx"))[1]
    context = {"user_id": 7, "course_id": COURSE, "event_source": "server", "referer": SITE}
    events = [
        {
            "name": name,
            "timestamp": f"2024-03-01T10:{minute:02}:00Z",
            "context": context,
            "data": data,
        }
        for minute, (name, data) in enumerate(tracking_events())
    ]
    program = installed("edx") / "bin/python", "-P", HERE / "open_edx.py"
    run(
        *program,
        SITE,
        url,
        *map(server.token, ("edx_singly", "edx_bulk")),
        input=json.dumps(events),
    )
    return server


def test_open_edx_in_batches_gives_each_attempts_own_result(open_edx):
    assert open_edx.answers("edx_bulk", "student_id, question_id, score, course") == [
        ("user-7", f"{SITE}/xblock/{BLOCK}{problem}", sum(parts) / len(parts), COURSE)
        for problem, attempts in ATTEMPTS.items()
        for parts, _ in attempts
    ]


def test_open_edx_one_by_one_does_too_but_for_the_running_grade_of_several_parts(open_edx):
    singly, in_bulk = (open_edx.answers(name, "score") for name in ("edx_singly", "edx_bulk"))
    assert singly == [*in_bulk[:-1], (0.5,)]


def test_open_edx_gives_the_text_and_the_ticked_options(open_edx):
    assert open_edx.answers("edx_bulk", "choice")[:2] == [("3",), ("2|4",)]
    with learntrace.connect(open_edx.database, tenant="edx_bulk") as sdk:
        assert sdk.questions()[f"{SITE}/xblock/{BLOCK}first"].text.startswith("Which are even")


def test_the_operator_sees_what_open_edx_sent(open_edx):
    shown = cli("senders", "--json", "--tenant", "edx_bulk", "--database", open_edx.database)
    rows = json.loads(shown.stdout)["arrivals"]
    assert {row["sender"] for row in rows} == {"xAPI from lms.example"}
    assert {row["outcome"]: row["records"] for row in rows} == {
        "recorded": 2 * 15,
        "skipped: a part of a problem, which counts as a whole": 2 * 12,
        "skipped: the verb does not mark an answer": 2,
    }


@pytest.fixture
def ralph(server, tmp_path):
    program = installed("ralph") / "bin/ralph"
    (setting,) = shlex.split(code_in(server.recipe("Ralph", "ralph")))
    environment = ENVIRONMENT | dict([setting.split("=", 1)])
    environment |= {"RALPH_APP_DIR": str(tmp_path), "RALPH_RUNSERVER_BACKEND": "fs"}
    user = shlex.split("auth -u lms -p secret -s all -M mailto:lms@school.example -w")
    subprocess.run([program, *user], env=environment, check=True, capture_output=True)
    port = free_port()
    command = [program, *shlex.split(f"runserver -b fs --host 127.0.0.1 --port {port}")]

    def is_up():
        assert process.poll() is None
        with suppress(httpx.TransportError):
            return http.get("/__lbheartbeat__").is_success

    with (
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", auth=("lms", "secret"), timeout=60, trust_env=False
        ) as http,
        subprocess.Popen(command, cwd=tmp_path, env=environment) as process,
    ):
        try:
            eventually(is_up)
            yield http
        finally:
            process.terminate()


def test_ralph_forwards_posts_puts_and_voidings(server, ralph, tmp_path):
    def send(method, body, expected, **parameters):
        reply = ralph.request(method, "/xAPI/statements", params=parameters, json=body)
        assert reply.is_success, reply.text
        eventually(lambda: server.answers("ralph", "student_id") == [*zip(expected)], 30)
        (tmp_path / "fs_lrs.jsonl").unlink()  # its file backend cannot add to a file

    send("POST", [statement("ada", id=uuid(1)), statement("bob")], ["ada", "bob"])
    send("PUT", statement("cy"), ["ada", "bob", "cy"], statementId=uuid(3))
    send("POST", voiding(uuid(3)), ["ada", "bob"])


def test_the_npm_client(server):
    script = code_in(server.recipe("Your own JavaScript", "npm"))
    run("node", "--input-type=module", input=script, cwd=installed("npm"))
    found = server.answers("npm", "student_id, question_id, score")
    assert found == [("ada", f"{SITE}/questions/17", 0.75)]


def test_the_h5p_script_sends_each_try_once_and_marks_those_after_a_solution(server):
    run("node", HERE / "h5p.js", input=code_in(server.recipe("H5P", "h5p")))
    found = server.answers("h5p", "question_id, score, hints")
    assert [(question[-1], *rest) for question, *rest in found] == [
        *[("a", 0, None), ("a", 0, None), ("a", 1, 1)],
        *[("b", 1, None), ("c", 0, None), ("d", 1, 1)],
    ]


def test_the_caliper_envelope(server):
    recipe = server.recipe("Caliper", "caliper")
    reply = httpx.post(
        re.search(r"endpoint `(.*?)`", recipe)[1],
        content=code_in(recipe),
        headers={"Authorization": f"Bearer {server.token('caliper')}"},
        trust_env=False,
        timeout=60,
    )
    assert (reply.status_code, reply.content) == (200, b"")
    found = server.answers("caliper", "student_id, question_id, score")
    assert found == [(f"{SITE}/users/ada", f"{SITE}/items/17", 0.75)]


def test_the_log_names_a_wrong_token_and_a_wrong_address_once(server):
    with httpx.Client(base_url=server.address, trust_env=False, timeout=60) as http:
        for _ in range(2):
            http.post("/xapi/statements", json=statement(), auth=("lms", "mistyped"))
            http.post("/statements", json=statement(), auth=("lms", server.token("wrong")))
    log = " ".join(server.log.read_text().split())
    assert log.count("its token is missing or wrong") == log.count("the endpoint is /xapi") == 1
    assert "mistyped" not in log
