import json
from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest
from fastapi.testclient import TestClient

import learntrace
from learntrace import InvalidInputError, Outcome, Question, Repair, Skill
from learntrace.engine.tracer import Tracer
from learntrace.store import tables
from learntrace.types import events
from learntrace_consumer.http.app import create_app
from learntrace_consumer.http.tokens import parse_tokens
from tests.bundles import variant
from tests.faults import tools
from tests.http.support import TOKENS, headers
from tests.support import count, differences, everything, sql
from tests.year.support import START, Listener, practise

NOW = datetime.now(UTC)


def scores(url, student):
    query = "SELECT score FROM learntrace_view_answers WHERE student_id = :id ORDER BY occurred_at"
    return [score for (score,) in sql(url, query, id=student)]


def test_a_key_is_fixed_for_everyone(sdk, deployment):
    practise(sdk, "ada", [1, 1, 0, 1, 1, 1])
    practise(sdk, "bob", [1] * 6)
    sdk.record_response("cyd", "add-2", correct=True, wait=True)
    (lms := Listener()).poll(sdk)
    expected = Repair(students=2, answers=2, questions=1, without_choice=1)
    assert sdk.regrade_question("add-2", key="B", dry_run=True) == expected
    with pytest.raises(learntrace.InvalidInputError, match="Did you mean 'B'"):
        sdk.regrade_question("add-2", key="b")
    assert not sdk.mastery("ada")["add"].mastered
    assert sdk.regrade_question("add-2", key="B") == expected
    assert sdk.regrade_question("add-2", key="B") == Repair()
    assert sorted(lms.poll(sdk)) == [
        ("ada", "add", "mastered", "regrade"),
        ("bob", "add", "mastery_lost", "regrade"),
    ]
    practise(sdk, "late", [0], first=2)  # the LMS still marks it by the wrong key
    sdk.regrade("bob", "add-2", score=0.5, wait=True)

    def marks():
        from_sql = {id_: scores(deployment.url, id_) for id_ in ("ada", "bob", "cyd", "late")}
        assert from_sql == {id_: [one.score for one in sdk.history(id_)] for id_ in from_sql}
        return [sum(own) for own in from_sql.values()]

    assert marks() == [6, 5.5, 1, 1]
    assert sdk.regrade_question("add-2", void=True).answers == 4
    assert marks() == [5, 5, 0, 0]
    assert sdk.next_question("new", ["add-2"]).question_id is None
    sdk.regrade_question("add-2", undo=True)
    assert marks() == [5, 5.5, 1, 0]
    assert differences(deployment.url) == []


def test_a_guest_signs_up(sdk, deployment):
    practise(sdk, "guest-7", [1] * 3)
    practise(sdk, "ada", [1] * 3, first=3)
    practise(sdk, "guest-7", [1] * 6, "mul")
    practise(sdk, "whole", [1] * 6)
    practise(sdk, "whole", [1] * 6, "mul")
    (lms := Listener()).poll(sdk)
    assert sdk.merge_students("guest-7", into="ada", dry_run=True) == Repair(1, 9)
    assert sdk.merge_students("guest-7", into="ada") == Repair(1, 9)
    assert (
        sdk.merge_students("guest-7", into="ada")
        == sdk.merge_students("ada", into="guest-7")
        == Repair()
    )
    assert sorted(lms.poll(sdk)) == [
        ("ada", "add", "mastered", "merge"),
        ("ada", "mul", "mastered", "merge"),
        ("guest-7", "mul", "mastery_lost", "merge"),
    ]
    levels = sdk.class_mastery(["ada", "guest-7", "whole"], at=NOW + timedelta(days=1))
    assert levels["ada"] == levels["guest-7"]
    assert levels["ada"]["add"].probability == pytest.approx(
        levels["whole"]["add"].probability, 1e-5
    )

    assert practise(sdk, "guest-7", [1])[0].outcome == Outcome.DUPLICATE
    assert practise(sdk, "ada", [1])[0].outcome == Outcome.DUPLICATE
    practise(sdk, "guest-7", [1], first=9, wait=False)
    assert sdk.mastery("ada")["add"].attempts == 7
    assert sdk.retract("ada", "add-0", wait=True).outcome == Outcome.RECORDED
    assert len(sdk.history("guest-7", "add")) == 6
    held = sdk.export_student("guest-7")
    assert len(held["responses"]) == 13 and held["merges"][0]["merged_into"] == "ada"
    with pytest.raises(InvalidInputError, match="merged into another"):
        sdk.merge_students("guest-7", into="whole")

    sdk.erase_student("ada")
    sdk.record_response("guest-7", "add-1", correct=True, event_id="add-1", wait=True)
    assert "guest-7" not in everything(deployment.url) and "'ada'" not in everything(deployment.url)
    assert differences(deployment.url) == []


def test_ids_that_each_student_numbered_from_one_stay_apart_in_any_order(sqlite_url):
    def answer(student, score, minute):
        at = START + timedelta(minutes=minute)
        return {"student_id": student, "event_id": 1, "occurred_at": at, "recorded_at": at} | {
            "type": "response",
            "question_id": "q",
            "score": score,
        }

    def merge(old, new):
        return {"type": "merge", "event_id": old, "merged": old, "into": new, "recorded_at": NOW}

    history = [
        answer("a", 0.25, 1),
        answer("b", 0.5, 2),
        answer("c", 1.0, 3),
        merge("a", "b"),
        merge("b", "c"),
    ]
    with Tracer.open(sqlite_url) as tracer:
        for number, order in enumerate(permutations(history)):
            regrade = answer("a", 0.75, 9) | {"type": "regrade"}
            for one in (*order, *order, regrade):
                tracer.apply([events.build(tenant=number, **one)])
    assert sorted(scores(sqlite_url, "c")) == [0.5] * 120 + [0.75] * 120 + [1.0] * 120
    assert count(sqlite_url, "responses") == 360
    assert differences(sqlite_url) == []


@pytest.mark.parametrize("trained", [False, True])
def test_a_rename_changes_no_number_and_blocks_no_lesson(sdk, deployment, trained):
    if trained:
        bundle = variant(question_skills={"frac-0": ["frac"], "untagged": ["frac"]}, known_shift=1)
        with Tracer.open(deployment.url) as tracer:
            tracer.models.activate("default", bundle)

    def register():
        sdk.register_skills(
            [Skill("frac", name="Fractions"), Skill("ratio", prerequisites=["frac"])]
        )
        sdk.register_questions([Question("r", ["ratio"]), Question("frac-0", ["frac"])])

    def numbers(skill):
        at = NOW + timedelta(days=1)
        forecasts = sdk.predict("ada", ["frac-0", "frac-3", "untagged", "r"], at=at).values()
        return [
            sdk.mastery("ada", at=at)[skill].probability,
            *(one.probability for one in forecasts),
        ]

    register()
    practise(sdk, "ada", [1] * 8, "frac")
    practise(sdk, "bob", [0, 1, 0, 0], "frac")
    sdk.record_response("ada", "untagged", correct=True, wait=True)
    before = numbers("frac")
    (lms := Listener()).poll(sdk)
    expected = Repair(2, 12 + trained, 8 + trained)
    assert sdk.rename_skill("frac", "fractions", dry_run=True) == expected
    assert sdk.rename_skill("frac", "fractions") == expected
    assert sdk.rename_skill("frac", "fractions") == Repair()
    register()  # an LMS that has not heard yet
    assert numbers("fractions") == pytest.approx(before, abs=1e-4)
    assert {cause for *_, cause in lms.poll(sdk)} == {"rename"} and lms.badges == {
        ("ada", "fractions")
    }
    assert sdk.skills()["fractions"].name == "Fractions" and "frac" not in sdk.skills()
    assert sdk.next_question("ada", skills=["ratio", "frac"]).question_id == "r"
    practise(sdk, "bob", [1], "frac", first=20)
    assert (
        sdk.mastery("bob", ["frac"], at=NOW)["frac"]
        == sdk.mastery("bob", ["frac", "fractions"], at=NOW)["fractions"]
    )
    assert sdk.mastery("bob")["fractions"].attempts == 5
    sdk.rename_skill("fractions", "frac")
    assert list(sdk.mastery("bob")) == ["frac"]
    assert differences(deployment.url) == []


def test_two_skills_become_one_unless_that_makes_a_cycle(embedded):
    embedded.register_skills([Skill("b", prerequisites=["a"]), Skill("c", prerequisites=["b"])])
    practise(embedded, "ada", [1] * 3, "a")
    practise(embedded, "ada", [1] * 3, "b", first=3)
    with pytest.raises(InvalidInputError, match="cycle"):
        embedded.rename_skill("a", "c")
    embedded.rename_skill("a", "b")
    embedded.register_skills([Skill("b", prerequisites=["a"])])
    assert embedded.skills()["b"].prerequisites == ()
    assert {skill: one.mastered for skill, one in embedded.mastery("ada").items()} == {"b": True}


@pytest.mark.parametrize(
    ("repair", "cause"),
    [
        (lambda sdk: sdk.regrade_question("typo", key="A"), "no such question"),
        (lambda sdk: sdk.regrade_question("add-0"), "exactly one"),
        (lambda sdk: sdk.rename_skill("typo", "x"), "nothing in the tenant"),
        (lambda sdk: sdk.rename_skill("add", "overall"), "untagged"),
        (lambda sdk: sdk.erase_inactive(NOW + timedelta(days=2)), "future"),
    ],
)
def test_a_slip_is_refused(embedded, repair, cause):
    practise(embedded, "ada", [1])
    with pytest.raises(InvalidInputError, match=cause):
        repair(embedded)


def test_retention(sdk, deployment):
    for student in ("left-school", "stayed"):
        practise(sdk, student, [1] * 6)
    sdk.record_response("stayed", "q", correct=True)
    since = START + timedelta(hours=1)
    assert sdk.erase_inactive(since, dry_run=True) == sdk.erase_inactive(since) == Repair(1, 6)
    assert sdk.erase_inactive(since) == Repair()
    assert "left-school" not in everything(deployment.url) and len(sdk.history("stayed")) == 7

    closed = sdk.for_tenant("closed")
    closed.register_skills([Skill("add")])
    practise(closed, "pupil", [1] * 6)
    with Tracer.open(deployment.url) as tracer:
        tracer.models.activate("closed", variant())
        overtaken = learntrace.Response("pupil", "q", correct=True).to_event("closed")
        assert closed.delete_tenant(dry_run=True) == closed.delete_tenant() == Repair(1, 6, 6)
        assert tracer.apply([overtaken]).erased == 1
    holding = {
        name
        for name, table in tables.metadata.tables.items()
        if "tenant" in table.c
        and sql(deployment.url, f"SELECT 1 FROM {name} WHERE tenant = 'closed'")
    }
    assert holding == {"learntrace_tenants", "learntrace_journal"}
    assert closed.delete_tenant() == Repair() and closed.mastery("pupil") == {}
    practise(closed, "pupil", [1] * 2)
    assert closed.mastery("pupil")["add"].attempts == 2
    assert differences(deployment.url) == []


def test_the_commands_and_the_routes(embedded, sqlite_url):
    practise(embedded, "ada", [1] * 6)
    practise(embedded, "guest", [1], "mul")
    repairs = [
        ("regrade-question add-0 --key B", {"question_id": "add-0", "key": "B"}, 1),
        ("merge-students guest --into ada", {"student_id": "guest", "into": "ada"}, 1),
        ("rename-skill add sums", {"skill": "add", "to": "sums"}, 6),
        ("erase-inactive --yes --since 2020-01-01", {"since": "2020-01-01T00:00:00Z"}, 0),
        ("delete-tenant default --yes", {"tenant": "default"}, 7),
    ]
    with TestClient(create_app(embedded, parse_tokens(TOKENS)), headers=headers("all")) as http:
        (change,) = http.get("/v1/changes").json()
        assert http.get("/v1/changes", params={"after": change["cursor"]}).json() == []
        assert len(http.post("/v1/due-students", json={"at": "2099-01-01T00:00:00Z"}).json()) == 1
        for line, body, answers in repairs:
            path = f"/v1/{line.split()[0]}"
            assert http.post(path, json=body, headers=headers("write")).status_code == 403
            assert http.post(path, json=body | {"dry_run": True}).json()["answers"] == answers
            done = tools.command(*line.split(), "--json", "--database", sqlite_url)
            assert json.loads(done)["answers"] == answers
            if "delete" not in line:
                assert http.post(path, json=body).json()["answers"] == 0
    assert count(sqlite_url, "responses") == 0
    assert sql(sqlite_url, "SELECT oldest_client FROM learntrace_schema") == [(3,)]


def test_the_views(database_url):
    with learntrace.connect(database_url) as sdk:
        sdk.register_skills([Skill("add", name="Adding")])
        sdk.register_questions([Question("both", ["add", "Add é"], text="1 + 1?")])
        practise(sdk, "ada", [1] * 7)
        practise(sdk, "bob", [0] * 8)
        sdk.regrade("ada", "add-0", score=0.75)
        sdk.retract("bob", "add-0")

    def view(name, columns, where="1 = 1"):
        return set(sql(database_url, f"SELECT {columns} FROM learntrace_view_{name} WHERE {where}"))

    first = "event_id = 'add-0' AND predicted > 0"
    assert view("answers", "student_id, score, recorded_score", first) == {("ada", 0.75, 1)}
    assert view("mastery", "student_id, mastered, stuck") == {("ada", 1, 0), ("bob", 0, 1)}
    assert view("questions", "text, void", "question_id = 'both'") == {("1 + 1?", 0)}
    assert view("question_skills", "skill", "question_id = 'both'") == {("add",), ("Add é",)}
    assert view("skills", "skill, name") == {("add", "Adding"), ("Add é", "Add é")}
    sql(database_url, "UPDATE learntrace_mastery SET review_at = last_practiced")
    assert view("mastery", "mastered") == {(0,)}


def test_a_void_outlasts_joining_the_question_to_another(sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        sdk.record_response("ada", "b", correct=True, skills=["add"])
        sdk.regrade_question("b", void=True)
        sdk.register_questions([learntrace.Question("b", same_as="a")])
        assert sdk.mastery("ada") == {}
