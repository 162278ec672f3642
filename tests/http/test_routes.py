import json
import tracemalloc

import pytest
from fastapi.testclient import TestClient

import learntrace
from learntrace.engine.tracer import Tracer
from learntrace_consumer.http.guard import MAX_BODY_BYTES, MAX_DEPTH
from learntrace_consumer.http.tokens import parse_tokens
from tests.formats.support import SITE, statement, stored, uuid, voiding
from tests.http.support import headers, secret
from tests.support import count

ANSWER = {"student_id": "a/b ü", "question_id": 17, "correct": True, "event_id": "e1"}
STUDENT = {"student_id": "a/b ü"}
STATEMENTS = "/xapi/statements"


def test_the_routes_give_what_the_sdk_gives(http, sdk):
    questions = [{"question_id": number, "skills": ["sums"]} for number in (17, 18)]
    assert http.post("/v1/questions", json=questions).status_code == 204
    assert http.post("/v1/response", json=ANSWER).json() == {
        "event_id": "e1",
        "via": "sql",
        "outcome": "recorded",
    }
    assert len(http.post("/v1/responses", json=[ANSWER, ANSWER | {"event_id": "e2"}]).json()) == 2
    mastery = http.get("/v1/mastery", params=STUDENT).json()["sums"]
    assert mastery["attempts"] == 2
    assert mastery["probability"] == pytest.approx(
        sdk.mastery("a/b ü")["sums"].probability, abs=0.02
    )
    predictions = http.get("/v1/predictions", params=STUDENT | {"question_id": [17, 18]}).json()
    assert list(predictions) == ["17", "18"]
    chosen = http.post("/v1/next-question", json=STUDENT).json()
    assert chosen["question_id"] == sdk.next_question("a/b ü").question_id == "18"


def test_reads_look_ahead_but_not_back(http):
    answers = [ANSWER | {"question_id": n, "event_id": n, "skills": ["sums"]} for n in range(6)]
    http.post("/v1/responses", json=answers)
    later, past = ({"at": f"{year}-01-01T00:00:00Z", **STUDENT} for year in (2100, 2000))
    now, then = (http.get("/v1/mastery", params=one).json()["sums"] for one in (STUDENT, later))
    assert now["mastered"] and not then["mastered"]
    assert then["first_mastered_at"] == now["first_mastered_at"]
    soon, faded = (
        http.get("/v1/predictions", params=one | {"question_id": 9}).json()["9"]["probability"]
        for one in (STUDENT, later)
    )
    assert faded < soon
    assert http.get("/v1/mastery", params=past).status_code == 400


def test_corrections(http, sqlite_url):
    http.post("/v1/responses", json=[ANSWER, ANSWER | {"event_id": "e2"}])
    http.post("/v1/regrade", json=STUDENT | {"event_id": "e1", "score": 0.5})
    http.post("/v1/retract", json=STUDENT | {"event_id": "e2"})
    assert stored(sqlite_url, "event_id", "score") == [("e1", 0.5)]


@pytest.mark.parametrize(
    "change",
    [{"score": 1}, {"correct": "hunter2"}, {"self": 1}, {"student_id": "\ud800"}, {"\ud800": 1}],
    ids=ascii,
)
def test_a_faulty_answer_refuses_its_batch_and_is_not_echoed(http, sqlite_url, change):
    body = json.dumps([ANSWER, ANSWER | change])
    reply = http.post("/v1/responses", content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == 400
    assert "body.1" in reply.text
    assert "hunter2" not in reply.text
    assert count(sqlite_url, "responses") == 0


def test_every_route_but_two_needs_a_token(app):
    open_to_all = set()
    for wrong in (
        {},
        headers("nobody"),
        {"Authorization": "Basic ???"},
        {"Authorization": "Bearer"},
    ):
        for path, methods in app.openapi()["paths"].items():
            for method in methods:
                if TestClient(app).request(method, path, headers=wrong).status_code != 401:
                    open_to_all.add(path)
    assert open_to_all == {"/health", "/xapi/about"}


@pytest.mark.parametrize(
    ("token", "statuses"),
    [
        ("all", [200, 200, 200, 200, 200]),
        ("read", [200, 403, 403, 403, 403]),
        ("write", [403, 200, 200, 200, 200]),
        ("record", [403, 200, 200, 403, 403]),
    ],
)
def test_a_token_does_only_what_it_may(http, token, statuses):
    http.headers.update(headers(token))
    replies = [
        http.get("/v1/mastery", params=STUDENT),
        http.post("/v1/response", json=ANSWER),
        http.post(STATEMENTS, json=statement()),
        http.post(STATEMENTS, json=[{"statement": voiding(uuid(1))}]),
        http.post("/v1/retract", json=STUDENT | {"event_id": "e1"}),
    ]
    assert [reply.status_code for reply in replies] == statuses


def test_a_tenants_token_stays_in_its_tenant(http, sqlite_url):
    north = headers("north")
    assert http.post("/v1/response?tenant=default", json=ANSWER, headers=north).status_code == 403
    http.post("/v1/response", json=ANSWER, headers=north)
    http.post("/v1/response?tenant=south", json=ANSWER)
    found = {name: len(stored(sqlite_url, "score", tenant=name)) for name in ("north", "south")}
    assert (found, count(sqlite_url, "responses")) == ({"north": 1, "south": 1}, 2)


@pytest.mark.parametrize(
    "text",
    ["", "hunter2", f"{secret('hunter2')}:root", f"{secret('hunter2')}:all:", "hunter2 " * 3],
)
def test_a_weak_or_faulty_token_is_refused_without_being_shown(text):
    with pytest.raises(learntrace.ConfigurationError) as raised:
        parse_tokens(text)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("path", ["/v1/responses", STATEMENTS])
def test_large_and_deep_bodies_are_refused(http, path):
    assert http.post(path, content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413
    assert http.post(path, content=(b" " * 2**20 for _ in range(9))).status_code == 413
    for deep in (b"[" * 1_000_000, b'["\\\\",' + b"[" * MAX_DEPTH):
        reply = http.post(path, content=deep)
        assert (reply.status_code, "nests" in reply.text) == (400, True)


def test_brackets_in_text_are_no_nesting(http):
    assert http.post("/v1/response", json=ANSWER | {"question_id": '"[' * 99}).status_code == 200


def test_no_success_without_a_store_and_the_ids_come_back(http, monkeypatch):
    def down(*_, **__):
        raise learntrace.UnavailableError("The database db.internal failed.")

    monkeypatch.setattr(Tracer, "write", down)
    reply = http.post("/v1/response", json=ANSWER)
    assert (reply.status_code, reply.json()["event_ids"]) == (503, ["e1"])
    assert "db.internal" not in reply.text
    assert http.post(STATEMENTS, json=statement()).status_code == 503


def test_xapi_gives_an_id_for_every_statement_each_time(http, sqlite_url):
    batch = [statement(id=uuid(1)), statement(id=uuid(2), result=None), statement("bob")]
    basic = {"auth": ("moodle", secret("record"))}
    first, again = (http.post(f"{STATEMENTS}?", json=batch, **basic) for _ in range(2))
    assert (first.status_code, again.status_code) == (200, 200)
    assert first.json() == again.json() == [uuid(1), uuid(2), first.json()[2]]
    assert stored(sqlite_url, "student_id", "event_id") == [
        ("ada", uuid(1)),
        ("bob", first.json()[2]),
    ]


def test_xapi_put_and_conflicts(http, sqlite_url):
    def put(body):
        return http.put(STATEMENTS, params={"statementId": uuid(1)}, json=body).status_code

    bodies = [statement(), statement(id=uuid(1)), statement("bob"), statement(id=uuid(2)), []]
    assert list(map(put, bodies)) == [204, 204, 409, 400, 400]
    batch = [statement("bob", id=uuid(1)), statement(id=uuid(3))]
    assert http.post(STATEMENTS, json=batch).status_code == 409
    assert stored(sqlite_url, "event_id") == [(uuid(1),), (uuid(3),)]


def test_xapi_versions(http):
    replies = [
        http.get(f"{STATEMENTS}?limit=1", headers={"X-Experience-API-Version": version})
        for version in ("1.0", "1.0.1", "2.0.0", "0.95", "")
    ]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 400, 400]
    assert {reply.headers["X-Experience-API-Version"] for reply in replies} == {"1.0.3", "2.0.0"}
    assert replies[0].json()["statements"] == []


def test_only_named_sites_may_call_from_a_browser(http):
    asked = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,content-type,x-experience-api-version",
    }
    statuses = [
        http.options(STATEMENTS, headers=asked | {"Origin": origin}).status_code
        for origin in (SITE, "https://other.example")
    ]
    assert statuses == [200, 400]


@pytest.mark.parametrize("path", ["/v1/response", "/v1/responses", "/v1/regrade", STATEMENTS])
@pytest.mark.parametrize(
    "body",
    [
        lambda: "{" + ",".join(f'"{n}":0' for n in range(590_000)) + "}",
        lambda: "[" + ",".join(["{}"] * 2_500_000) + "]",
        lambda: "[" + ",".join(["{" + ",".join(f'"{n}":0' for n in range(999)) + "}"] * 590) + "]",
    ],
    ids=["unknown keys", "empty objects", "many of each"],
)
def test_a_body_of_junk_is_refused_in_little_memory(http, path, body):
    content = body().encode()
    tracemalloc.start()
    reply = http.post(path, content=content, headers={"Content-Type": "application/json"})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reply.status_code in (400, 413)
    assert peak < 100e6
