import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import permutations

import pytest

import learntrace
from learntrace.formats import read_history
from tests.formats.support import SITE, json_lines, log_line, statement, stored, utc, uuid, voiding
from tests.support import count, drain

ADA = f"{SITE}|ada"


@pytest.fixture
def sdk(sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        yield sdk


def h5p(interaction):
    definition = {"extensions": {"http://h5p.org/x-api/h5p-subContentId": "1"}}
    definition |= {"interactionType": interaction} if interaction else {}
    activity = {"id": f"{SITE}/h5p/4?subContentId=1", "definition": definition}
    return {"type": "xAPI", "data": {"statement": statement(object=activity, timestamp=None)}}


def test_scores(sdk, sqlite_url):
    scores = [
        ({"score": {"raw": 50, "min": 0, "max": 100, "scaled": 0.0}, "success": True}, 0.5),
        ({"score": {"raw": 3, "min": 2, "max": 6}}, 0.25),
        ({"score": {"scaled": 0.75}, "success": False}, 0.75),
        ({"score": {"scaled": -0.5}}, 0.0),
        ({"score": {"raw": 7}, "success": True}, 1.0),
        ({"success": False}, 0.0),
    ]
    sdk.record_xapi(statement(question=n, result=result) for n, (result, _) in enumerate(scores))
    assert stored(sqlite_url, "score") == [(score,) for _, score in scores]


@pytest.mark.parametrize(
    ("skipped", "reason"),
    [
        (statement(result=None), "not graded"),
        (statement(result={"response": "An essay."}), "not graded"),
        (
            statement(result={"score": {"raw": 0, "max": 0, "scaled": 0}, "success": False}),
            "not graded",
        ),
        (statement(verb={"id": "http://adlnet.gov/expapi/verbs/completed"}), "verb"),
        (statement(actor={"objectType": "Group", "member": []}), "group"),
        (statement(actor={"mbox": "mailto:false"}), "anonymous"),
        (statement("not-trackable-1"), "anonymous"),
        (h5p(None), "set of questions"),
        (h5p("compound"), "set of questions"),
    ],
)
def test_what_is_no_graded_answer_is_skipped_with_its_reason(sdk, sqlite_url, skipped, reason):
    [receipt] = sdk.record_xapi(skipped)
    assert (receipt.outcome, reason in receipt.reason) == ("skipped", True)
    assert count(sqlite_url, "responses") == 0


def test_equal_names_at_two_sites_are_two_students(sdk):
    actors = [
        {"account": {"homePage": f"{SITE}/", "name": 7}},
        {"account": {"homePage": "https://other.example", "name": "7"}},
        {"mbox": "mailto:ada@school.example", "name": "7"},
        {"mbox_sha1sum": "AB12"},
    ]
    receipts = sdk.record_xapi([statement(actor=actor) for actor in actors], site=SITE)
    assert [receipt.student_id for receipt in receipts] == [
        *("7", "https://other.example|7", "ada@school.example", "sha1|ab12")
    ]


def test_a_further_verb_a_duration_and_a_long_iri(sdk, sqlite_url):
    result = {"success": True, "duration": "PT1M2.5S"}
    one = statement(question="x" * 900, verb={"id": "urn:solved"}, result=result)
    sdk.record_xapi(one, verbs=["urn:solved"])
    [(question, seconds, time)] = stored(sqlite_url, "question_id", "duration_s", "occurred_at")
    assert (len(question), seconds, time) == (512, 62.5, utc(2024, 3, 1, 10))


def test_moodle_may_resend_but_a_second_attempt_counts(sdk, sqlite_url):
    def attempt(number, registration):
        parent = [{"id": f"{SITE}/mod/quiz/attempt.php?attempt={number}&cmid=1"}]
        context = {"registration": uuid(registration), "contextActivities": {"parent": parent}}
        return [statement(question=question, context=context) for question in ("z", "a")]

    first = sdk.record_xapi(attempt(1, registration=1))
    assert sdk.record_xapi(attempt(1, registration=2)) == first
    sdk.record_xapi(attempt(2, registration=2))
    assert [question[-1] for (question,) in stored(sqlite_url, "question_id")] == list("zaza")


def test_h5p_tries_without_id_or_time_all_count_live_and_once_per_file(
    sdk, sqlite_url, write, imported
):
    sdk.record_xapi([h5p("choice")] * 2)
    assert count(sqlite_url, "responses") == 2
    path = write(json.dumps([h5p("choice")] * 2, indent=2), "h5p.json")
    assert [imported(path)["new"] for _ in range(2)] == [2, 0]


def test_an_open_edx_problem_counts_as_a_whole(sdk, sqlite_url):
    whole = {"objectType": "GroupActivity", "id": f"{SITE}/p"}
    part = statement(question="p_2_1", context={"contextActivities": {"parent": [whole]}})
    sdk.record_xapi([statement(object=whole, result={"score": {"raw": 1, "max": 2}}), part])
    assert stored(sqlite_url, "question_id", "score") == [(f"{SITE}/p", 0.5)]


@pytest.mark.parametrize(
    "invalid",
    [
        "text",
        statement(id="17"),
        statement(id=uuid(1)),
        statement(actor={"name": "Ada"}),
        statement(timestamp="yesterday"),
        statement(timestamp="0001-01-01T00:00:00+01:00"),
        statement(result={"score": {"scaled": float("nan")}}),
        statement("a\0"),
        statement("a\ud800"),
        voiding("17"),
    ],
)
def test_one_invalid_statement_refuses_the_batch(sdk, sqlite_url, invalid):
    with pytest.raises(learntrace.InvalidInputError, match=r"statements\[1\]"):
        sdk.record_xapi([statement(id=uuid(1)), invalid])
    assert count(sqlite_url, "responses") == 0


def test_a_known_id_with_other_content_changes_nothing(sdk, sqlite_url):
    sdk.record_xapi(statement(id=uuid(1)))
    receipts = sdk.record_xapi([statement("bob", id=uuid(1)), statement("cy", id=uuid(2))])
    assert [receipt.outcome for receipt in receipts] == ["conflict", "recorded"]
    assert stored(sqlite_url, "student_id") == [(ADA,), (f"{SITE}|cy",)]


def test_a_teacher_voids_in_any_order_of_arrival(database_url):
    answer, kept, void = statement(id=uuid(10)), statement(id=uuid(2)), voiding(uuid(10).upper())
    with learntrace.connect(database_url) as root:
        for number, order in enumerate(permutations([answer, kept, void])):
            root.for_tenant(f"together{number}").record_xapi(order)
            for one in (*order, answer):
                root.for_tenant(f"apart{number}").record_xapi(one)
            for tenant in (f"together{number}", f"apart{number}"):
                assert stored(database_url, "event_id", tenant=tenant) == [(uuid(2),)]
        root.record_xapi(answer)
    assert stored(database_url, "event_id") == [(uuid(10),)], "a void stays in its tenant"


def test_an_answer_and_its_void_racing_never_miss_each_other(database_url):
    racing = [one for n in range(1, 21) for one in (statement(n, id=uuid(n)), voiding(uuid(n)))]
    with learntrace.connect(database_url) as sdk, ThreadPoolExecutor(4) as pool:
        list(pool.map(sdk.record_xapi, racing))
    assert (count(database_url, "responses"), stored(database_url, "event_id")) == (20, [])


def test_a_void_finds_an_answer_that_is_still_in_kafka(on_kafka, postgres_url):
    with learntrace.connect() as one, learntrace.connect() as other:
        one.record_xapi([statement(id=uuid(1)), statement(id=uuid(2))])
        other.record_xapi(voiding(uuid(1)))
    assert count(postgres_url, "responses") == 0
    drain()
    assert stored(postgres_url, "event_id") == [(uuid(2),)]


def test_voids_reach_between_files_and_live_statements(sdk, sqlite_url, write, imported):
    sdk.record_xapi([statement(id=uuid(1)), voiding(uuid(2))])
    answers = write(json_lines(*(statement(id=uuid(n)) for n in (2, 3, 4, 5))), "a.jsonl")
    voids = write(json.dumps({"statements": [voiding(uuid(1)), voiding(uuid(3))]}), "v.json")
    imported(answers, voids)
    sdk.record_xapi(voiding(uuid(4)))
    assert stored(sqlite_url, "event_id") == [(uuid(5),)]
    assert read_history([voids, answers]).height == 3


@pytest.mark.parametrize(
    "layout",
    [
        lambda both: json_lines(*both),
        lambda both: json_lines(both),
        lambda both: json_lines(both[:1], both[1:]),
        lambda both: json_lines({"statements": both, "more": ""}),
        lambda both: json_lines(*({"statement": one} for one in both)),
        lambda both: json.dumps(both, indent=1),
        lambda both: "[" + ",\n".join(map(json.dumps, both)) + "]",
        lambda both: "[\n" + ",\n".join(map(json.dumps, both)) + "\n]",
    ],
)
def test_layouts_of_a_file_of_statements(write, layout):
    path = write(layout([statement("ada"), statement("bob")]))
    assert read_history(path)["student_id"].to_list() == [ADA, f"{SITE}|bob"]


def variations(value, odd):
    """The value with each of its parts in turn replaced."""
    yield odd
    if isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: changed} for changed in variations(part, odd))


ODD = [None, "", "nan", "\0", -1, 10**400, 1e308, True, [], [1], {}, "P9999999999D", "x" * 999]


def test_any_field_may_hold_anything(sdk, write, imported):
    result = {"score": {"raw": 1, "min": 0, "max": 2, "scaled": 0}, "duration": "PT1S"}
    context = {"contextActivities": {"parent": {"id": "p"}}, "extensions": {}}
    activity = {"id": "q", "definition": {"interactionType": "choice", "extensions": {}}}
    whole = statement(result=result, context=context, object=activity)
    statements = [one for odd in ODD for one in variations(whole, odd)]
    for one in statements:
        with suppress(learntrace.InvalidInputError):
            sdk.record_xapi([one])
    lines = [log_line(grade=1, max_grade=2), log_line("problem_rescore", new_score=1, new_total=2)]
    events = [one for odd in ODD for line in lines for one in variations(line, odd)]
    for records in ([whole, *statements], [lines[0], *events]):
        counts = imported(write(json_lines(*records)), "--tenant", "file")
        assert counts["new"] and counts["refused"]


def test_a_resend_does_not_bring_an_erased_students_id_back(sdk, sqlite_url):
    sdk.record_xapi(statement(id=uuid(1)))
    sdk.erase_student(ADA)
    sdk.record_xapi(statement(id=uuid(1)))
    assert (count(sqlite_url, "statements"), count(sqlite_url, "responses")) == (0, 0)


def test_recording_statements_does_not_load_polars(sqlite_url):
    script = (
        f"import learntrace, sys; learntrace.connect({sqlite_url!r}).record_xapi({statement()!r});"
        "assert 'polars' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert count(sqlite_url, "responses") == 1
