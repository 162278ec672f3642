"""What a newcomer meets: several pages followed in one folder, and what the commands say."""

import pytest

import learntrace
from learntrace.client.privacy import Privacy
from tests import test_docs
from tests.faults import tools


@pytest.fixture
def run(sqlite_url):
    with learntrace.connect(sqlite_url) as sdk:
        for question in ("q1", "q2"):
            sdk.record_response("ada", question, correct=True, skills=["add"])
    return lambda *arguments: tools.command(*arguments, "--database", sqlite_url)


def test_the_pages_can_be_followed_in_one_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for page in ("README.md", "docs/start/tutorial.md", "docs/guides/repairs.md"):
        names = {}
        for language, code in test_docs.examples(test_docs.ROOT / page):
            if language == "python":
                exec(code, names)
            elif "repairs" in page:
                for line in code.splitlines():
                    tools.command(*line.split()[1:])
    with learntrace.connect() as sdk:
        assert sdk.mastery("ada")["fractions"].attempts == 2


def test_an_erasure_says_what_it_found(run):
    assert "no answer was stored" in run("erase-student", "Ada")
    assert "in the tenant 'north'" in run("erase-student", "ada", "--tenant", "north")
    assert run("erase-student", "ada") == "Erased the student and 2 answers.\n"


def test_an_erasure_goes_ahead_when_the_answers_cannot_be_counted(run, monkeypatch):
    def fail(*_, **__):
        raise learntrace.BundleError("damaged")

    with monkeypatch.context() as patch:
        patch.setattr(Privacy, "export_student", fail)
        assert run("erase-student", "ada") == "Erased.\n"
    assert '"responses": []' in run("export-student", "ada")


def test_each_repair_says_what_it_does(run):
    assert run("regrade-question", "q1", "--void") == "Changed 1 answer of 1 student.\n"
    assert run("merge-students", "ada", "--into", "bo", "--dry-run").startswith("Would move ")
    assert run("delete-tenant", "default", "--yes") == "Removed 2 answers of 1 student.\n"


def test_new_tags_are_reported_as_such_and_leave_states_unchecked(run, tmp_path):
    questions = tmp_path / "questions.csv"
    questions.write_text("question_id,skills\nq1,sums\n")
    printed = run("import", "--questions", questions)
    assert printed.endswith("Registered 1 question.\n") and "taken" not in printed
    assert run("verify").startswith("Checked 0 students")


def test_the_list_of_models_says_that_the_starters_figures_are_simulated(run):
    assert "simulated" in run("models", "list")
