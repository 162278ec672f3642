"""The last release and this one, on one database at the same time."""

import os
import subprocess

import pytest

import learntrace
from learntrace.engine.tracer import Tracer
from scripts import release
from tests.support import cli, count, differences, sql
from tests.training.small import trained

# Enough skills for a state that is stored compressed.
RECORD = """
import sys, learntrace
with learntrace.connect(sys.argv[1]) as sdk:
    sdk.record_responses(
        learntrace.Response("ada", n, correct=True, skills=[n % 100]) for n in range(600)
    )
    print(sdk.mastery("ada")["0"].attempts, sdk.predict("ada", ["new"])["new"].probability)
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
        assert sdk.predict("ada", ["new"])["new"].probability == pytest.approx(float(probability))
    assert differences(url) == []
    assert "Refolded 1 " in cli("refold", "--database", url).stdout
    assert differences(url) == [] and count(url, "responses") == 1201
    assert sql(url, "SELECT DISTINCT progress, evidence FROM learntrace_mastery") == [(1, 6)]
