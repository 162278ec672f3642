import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.formats.support import SITE, statement
from tests.support import sql

ROOT = Path(__file__).parents[2]
INSTALLED = ROOT / ".cache" / "senders"
ENVIRONMENT = {"PATH": os.environ["PATH"]}  # no proxy, and none of our packages


@dataclass
class Server:
    address: str
    database: str
    log: Path

    @staticmethod
    def token(tenant):
        return f"{tenant}-0123456789abcdef"

    def recipe(self, heading, tenant):
        """That section of the guide, with this server's address and a token filled in."""
        guide = (ROOT / "docs/guides/senders.md").read_text()
        section = guide.split(f"\n## {heading}\n")[1].split("\n## ")[0]
        return section.replace("https://HOST", self.address).replace("TOKEN", self.token(tenant))

    def answers(self, tenant, columns):
        return answers(self.database, columns, tenant)


def code_in(section):
    return re.search(r"(?ms)^```\w+\n(.*?)^```$", section)[1]


def installed(sender):
    assert (INSTALLED / sender / "installed").exists(), "run `make senders`"
    return INSTALLED / sender


def run(*command, **options):
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def answers(url, columns, tenant="default"):
    query = f"SELECT {columns} FROM learntrace_view_answers WHERE tenant = :tenant"
    return sql(url, f"{query} ORDER BY occurred_at, recorded_at", tenant=tenant)


def moodle(question, right, *, student="7", quiz=10, attempt=1, name=None, text=None, **changes):
    """As logstore_xapi sends it. A `right` of None is a blank."""
    definition = {"name": {"en": name or f"Question {question}"}, "interactionType": "choice"}
    definition |= {"description": {"en": text}} if text else {}
    parents = [f"mod/quiz/attempt.php?attempt={attempt}&cmid={quiz}", "course/view.php?id=2"]
    whole = {
        "object": {
            "id": f"{SITE}/question/question.php?cmid={quiz}&id={question}",
            "definition": definition,
        },
        "result": {
            "response": "" if right is None else "A",
            "completion": right is not None,
            "success": bool(right),
        },
        "context": {"contextActivities": {"parent": [{"id": f"{SITE}/{one}"} for one in parents]}},
        "timestamp": f"2024-03-01T10:{attempt:02}:00+00:00",
    }
    return statement(student, **whole | changes)


def moodle_id(question):
    return f"{SITE}/question/question.php?id={question}"
