import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import learntrace
import learntrace.testing
from learntrace import InvalidInputError, Question
from learntrace.engine.refold import refold_stale
from learntrace.engine.tracer import Tracer
from learntrace.store import changes
from learntrace.types.changes import json_schema
from tests.bundles import variant
from tests.faults import tools
from tests.support import count, eventually, sql
from tests.year.support import START, Listener, practise


def test_each_kind_and_cause(sdk):
    lms = Listener()
    practise(sdk, "ada", [1] * 6)
    (change,) = sdk.changes()
    assert change.at == sdk.mastery("ada")["add"].first_mastered_at
    assert lms.poll(sdk) == [("ada", "add", "mastered", "answer")]
    sdk.regrade("ada", "add-5", score=0.0, wait=True)
    assert lms.poll(sdk) == [("ada", "add", "mastery_lost", "regrade")]
    sdk.regrade("ada", "add-5", score=1.0, wait=True)
    assert lms.poll(sdk) == [("ada", "add", "mastered", "regrade")]
    practise(sdk, "bob", [0] * 8 + [1] * 30)
    assert [kind for _, _, kind, _ in lms.poll(sdk)] == ["stuck", "unstuck", "mastered"]
    assert len(lms.seen) == 6 and sdk.for_tenant("other").changes() == []
    sdk.erase_student("bob")
    assert {change.student_id for change in sdk.changes()} == {"ada"}


def test_a_replay_a_refold_and_a_model_swap_announce_nothing(embedded, sqlite_url):
    lms = Listener()
    practise(embedded, "ada", [1] * 8)
    lms.poll(embedded)
    practise(embedded, "ada", [1] * 8)
    with Tracer.open(sqlite_url) as tracer:
        tracer.refold("default", ["ada"], rebuild=True)
        tracer.models.activate("default", variant())
        assert sum(refold_stale(tracer, "default")) == 1
    assert lms.poll(embedded) == []
    embedded.register_questions(Question(f"add-{n}", ["other"]) for n in range(4))
    tools.command("refold", "--database", sqlite_url)
    assert lms.poll(embedded) == [("ada", "add", "mastery_lost", "catalog")]


def test_an_import_says_so_and_tells_only_where_it_ends(embedded, sqlite_url, tmp_path):
    rows = (f"ada,q{n},{int(n > 7)},add" for n in range(40))
    (path := tmp_path / "old.csv").write_text(
        "student_id,question_id,correct,skills\n" + "\n".join(rows)
    )
    tools.command("import", path, "--database", sqlite_url)
    assert Listener().poll(embedded) == [("ada", "add", "mastered", "import")]


@settings(max_examples=25)
@given(st.lists(st.sampled_from([0, 1, 1, 1]), min_size=6, max_size=40), st.integers(1, 9))
def test_ids_do_not_depend_on_the_cuts_between_batches(scores, size):
    with learntrace.testing.connect() as whole, learntrace.testing.connect() as cut:
        practise(whole, "ada", scores)
        for first in range(0, len(scores), size):
            practise(cut, "ada", scores[first : first + size], first=first)
        assert [one.id for one in cut.changes()] == [one.id for one in whole.changes()]
        (lms := Listener()).poll(cut)
        assert bool(lms.badges) == cut.history("ada")[-1].mastered
        assert bool(lms.stuck) == bool(cut.stuck(["ada"]))


@pytest.mark.parametrize("server", ["postgres", "mysql"])
def test_a_cursor_never_skips_a_change_that_commits_late(request, server):
    url, lms = request.getfixturevalue(f"{server}_url"), Listener()
    written, may_commit = threading.Event(), threading.Event()

    def hold(_):
        written.set()
        may_commit.wait(60)

    with learntrace.connect(url) as sdk, Tracer.open(url) as tracer, ThreadPoolExecutor() as pool:
        practise(sdk, "first", [1] * 6)
        slow = [
            learntrace.Response("slow", f"add-{n}", score=1.0).to_event("default") for n in range(6)
        ]
        writes = [pool.submit(tracer.apply, slow, alongside=hold)]
        assert written.wait(60)
        writes.append(pool.submit(practise, sdk, "quick", [1] * 6))
        for _ in range(10):
            threading.Event().wait(0.05)
            lms.poll(sdk)
        may_commit.set()
        eventually(lambda: all(write.done() for write in writes))
        lms.poll(sdk)
    assert {student for student, _ in lms.badges} == {"first", "slow", "quick"}


def test_old_changes_expire_and_a_listener_that_missed_some_is_told(embedded, sqlite_url):
    for student in ("ada", "bob"):
        practise(embedded, student, [1] * 6)
    first, second = embedded.changes()
    sql(sqlite_url, "UPDATE learntrace_serials SET serial = 1")  # the last was hours ago
    with patch.object(changes, "_KEPT_US", 0):
        practise(embedded, "cyd", [1] * 6)
    assert count(sqlite_url, "changes") == len(embedded.changes(second.cursor)) == 1
    with pytest.raises(InvalidInputError, match="expired"):
        embedded.changes(first.cursor)
    with pytest.raises(InvalidInputError, match="after"):
        embedded.changes("no cursor")


def test_who_is_due_across_the_tenant_in_pages(sdk):
    for student in "abc":
        practise(sdk, student, [1] * 6)
    practise(sdk, "never mastered", [1, 0])
    later = START + timedelta(days=3000)
    assert sdk.due_students() == []
    page = sdk.due_students(at=later, limit=2)
    due = page + sdk.due_students(at=later, after=page[-1])
    assert [one.student_id for one in due] == list("abc")
    assert list(sdk.due_for_review("a", at=due[0].review_at + timedelta(hours=1))) == ["add"]


def test_the_published_schema_is_that_of_a_change():
    published = Path(__file__).parents[2] / "docs" / "change.schema.json"
    assert json.loads(published.read_text()) == json_schema()
