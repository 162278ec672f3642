"""The last release and this one, on one database at the same time."""

import json
import os
import subprocess

import pytest

import learntrace
from learntrace.engine.tracer import Tracer
from scripts import release
from tests.formats.support import SITE, statement
from tests.senders.support import answers, moodle
from tests.support import cli, count, differences, sql
from tests.training.small import trained

pytestmark = pytest.mark.timeout(900)  # the first test installs the release

# Enough skills for a state that is stored compressed.
RECORD = """
import sys, learntrace
with learntrace.connect(sys.argv[1]) as sdk:
    sdk.record_responses(
        learntrace.Response("ada", n, correct=True, skills=[n % 100]) for n in range(600)
    )
    (forecast,) = sdk.predict("ada", ["question-1"]).values()
    print(sdk.mastery("ada")["0"].attempts, forecast.probability)
"""


@pytest.mark.skipif(not release.is_in_history(), reason="this copy lacks the released commit")
def test_both_releases_write_and_read_each_others_answers_and_models(empty_postgres_url):
    url, programs = empty_postgres_url, release.install("postgres")
    environment = {"PATH": os.environ["PATH"], "ORT_DISABLE_TELEMETRY": "1"}

    def released(program, *arguments):
        return subprocess.check_output([programs / program, *arguments], env=environment, text=True)

    released("learntrace", "migrate", "--database", url)
    assert released("python", "-c", RECORD, url).split()[0] == "6"
    with pytest.raises(learntrace.SchemaError, match="learntrace migrate"):
        learntrace.connect(url)
    cli("migrate", "--database", url)

    with learntrace.connect(url) as sdk, Tracer.open(url) as tracer:
        assert sdk.mastery("ada")["0"].mastered
        sdk.record_response("ada", 0, correct=True)
        tracer.models.activate("default", trained("elo").bundle.to_bytes())
        attempts, probability = released("python", "-c", RECORD, url).split()
        assert int(attempts) == sdk.mastery("ada")["0"].attempts == 13
        # A question that the model was trained on: of others, this version also learns by itself.
        (forecast,) = sdk.predict("ada", ["question-1"]).values()
        assert forecast.probability == pytest.approx(float(probability), abs=1e-5)
    assert differences(url) == []
    assert "Refolded 1 " in cli("refold", "--database", url).stdout
    assert differences(url) == [] and count(url, "responses") == 1201
    assert sql(url, "SELECT DISTINCT progress, evidence FROM learntrace_mastery") == [(1, 6)]


SEND = """
import json, sys, learntrace
with learntrace.connect(sys.argv[1]) as sdk:
    sdk.register_questions(json.loads(sys.argv[2]))
    sdk.record_xapi(json.loads(sys.argv[3]), site=sys.argv[4])
"""


@pytest.mark.skipif(not release.is_in_history(), reason="this copy lacks the released commit")
@pytest.mark.parametrize(
    ("database", "has_new_form"), [("sqlite_url", True), ("empty_postgres_url", False)]
)
def test_ids_that_the_release_stored_meet_new_statements(database, has_new_form, request):
    url, programs = request.getfixturevalue(database), release.install("postgres")
    environment = {"PATH": os.environ["PATH"], "ORT_DISABLE_TELEMETRY": "1"}
    by_mail = statement(actor={"mbox": "mailto:ada@School.Example"})
    sent = [moodle(1, False), moodle(1, True, quiz=11, attempt=2), by_mail]
    first_id = sent[0]["object"]["id"]
    tags = [{"question_id": one["object"]["id"], "skills": ["halves"]} for one in sent[1:]]
    if has_new_form:
        tags.append({"question_id": first_id.replace("cmid=10&", ""), "skills": ["halves"]})
    for command in (
        ["learntrace", "migrate", "--database", url],
        ["python", "-c", SEND, url, json.dumps(tags), json.dumps(sent), SITE],
    ):
        subprocess.run([programs / command[0], *command[1:]], env=environment, check=True)
    cli("migrate", "--database", url)

    with learntrace.connect(url) as sdk:
        assert sdk.mastery("7")["halves"].attempts == 2
        later = statement(actor={"mbox": "mailto:ada@school.example"}, timestamp=None)
        news = [moodle(1, True), moodle(1, False, quiz=12, attempt=3), later]
        sdk.record_xapi([*sent, *news], site=SITE)
        assert sdk.mastery("7")["halves"].attempts == 3
        assert sdk.mastery("ada@school.example")["halves"].attempts == 2
        assert len(sdk.questions()) == 2
    assert [row[1:] for row in answers(url, "student_id, question_id, score") if row[0] == "7"] == [
        (first_id, score) for score in (1, 1, 0)
    ]
    assert count(url, "responses") == 5
    assert differences(url) == []
