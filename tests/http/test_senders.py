"""Caliper, and the ways in which xAPI senders differ on the wire."""

import json
from datetime import UTC, datetime

import pytest

from tests.formats.support import SITE, statement, uuid
from tests.http.support import headers, secret
from tests.senders.support import answers, moodle

VERSION = "X-Experience-API-Version"


@pytest.mark.parametrize("prefix", ["/xapi", "/xAPI"])
def test_replies_say_their_version_and_how_far_they_are_consistent(http, prefix):
    before = datetime.now(UTC)
    reply = http.post(f"{prefix}/statements", json=statement(), headers={VERSION: "2.0.0"})
    assert (reply.status_code, reply.headers[VERSION]) == (200, "2.0.0")
    assert datetime.fromisoformat(reply.headers["X-Experience-API-Consistent-Through"]) >= before
    about = http.get(f"{prefix}/about", headers={VERSION: "2.0.0"})
    assert about.json() == {"version": ["1.0.3", "2.0.0"]}


def test_only_a_forwarding_store_may_leave_the_version_out(http):
    del http.headers[VERSION]
    forwarded = statement(stored="2024-03-01T10:00:01Z")
    assert http.post("/xapi/statements", json=statement()).status_code == 400
    assert http.post("/xapi/statements", json=[forwarded]).status_code == 200
    assert http.post("/xAPI/statements", json=statement()).status_code == 200
    assert (
        http.post("/xAPI/statements", json=forwarded, headers={VERSION: "0.9"}).status_code == 400
    )


def test_a_put_needs_an_id_in_either_place(http, sqlite_url):
    bodies = [statement(), statement(id="17"), statement(id=uuid(1))]
    assert [http.put("/xapi/statements", json=one).status_code for one in bodies] == [400, 400, 204]
    assert answers(sqlite_url, "event_id") == [(uuid(1),)]


def test_moodles_new_mark_is_no_conflict(http, sqlite_url):
    replies = [http.post("/xapi/statements", json=[moodle(1, right)]) for right in (False, True)]
    assert [reply.status_code for reply in replies] == [200, 200]
    assert answers(sqlite_url, "score") == [(1,)]


def envelope(*data, version="v1p2"):
    context = f"http://purl.imsglobal.org/ctx/caliper/{version}"
    return {"sensor": f"{SITE}/sensor", "dataVersion": context, "data": list(data)}


def graded(points, attempt=1, kind="AssessmentItem"):
    return {
        "type": "GradeEvent",
        "action": "Graded",
        "eventTime": "2024-03-01T11:00:00.000Z",
        "group": "urn:class",
        "object": {
            "id": f"urn:attempt:{attempt}",
            "assignee": "urn:ada",
            "assignable": {"id": f"urn:{kind}", "type": kind, "name": "Halves"},
            "startedAtTime": f"2024-03-01T10:0{attempt}:00.000Z",
            "endedAtTime": f"2024-03-01T10:0{attempt}:30.000Z",
        },
        "generated": {"id": f"urn:score:{attempt}", "scoreGiven": points, "maxScore": 4},
    }


@pytest.mark.parametrize("version", ["v1p1", "v1p2"])
def test_caliper_counts_each_graded_item_once_and_takes_a_regrade(http, sdk, sqlite_url, version):
    picked = {"id": "urn:r", "type": "MultipleChoiceResponse", "attempt": "urn:attempt:1"}
    completed = {"type": "AssessmentItemEvent", "action": "Completed"}
    first = [
        completed | {"generated": picked | {"value": "B"}},
        graded(1),
        graded(4, 3, "Assessment"),
    ]
    for data in (first, first, [graded(0, attempt=2)], [graded(3)]):
        reply = http.post(
            "/caliper", json=envelope(*data, version=version), headers=headers("record")
        )
        assert (reply.status_code, reply.content) == (200, b"")
    assert answers(sqlite_url, "student_id, recorded_score, score, choice, duration_s, course") == [
        ("urn:ada", 0.25, 0.75, "B", 30, "urn:class"),
        ("urn:ada", 0, 0, None, 30, "urn:class"),
    ]
    assert sdk.questions()["urn:AssessmentItem"].text == "Halves"


@pytest.mark.parametrize(
    ("body", "token", "status"),
    [
        (graded(1), "all", 400),
        (envelope(graded(1), "text"), "all", 400),
        (envelope(graded(1), graded("many", attempt=2)), "all", 400),
        (envelope(graded(1), version="v1p0"), "all", 422),
        (envelope(graded(1)), "read", 403),
        (envelope(graded(1)), "unknown", 401),
    ],
)
def test_a_refused_envelope_stores_nothing(http, sqlite_url, body, token, status):
    reply = http.post("/caliper", json=body, headers={"Authorization": f"Bearer {secret(token)}"})
    assert (reply.status_code, answers(sqlite_url, "score")) == (status, [])


@pytest.mark.parametrize("version", ["v1p1", "v1p2"])
def test_the_standards_own_examples(http, sqlite_url, shared, version):
    for path in sorted(shared.glob(f"caliper/{version}.*.json")):
        record = json.loads(path.read_text())
        body = record if "sensor" in record else envelope(record, version=version)
        assert http.post("/caliper", json=body).status_code == 200, path.name
    assert answers(sqlite_url, "student_id, score") == [("https://example.edu/users/554433", 1)]
