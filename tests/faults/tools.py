"""What an operator, or an LMS in another language, does to the broker and the database."""

import json
import subprocess
from contextlib import closing, contextmanager

from kafka import KafkaAdminClient, KafkaProducer
from sqlalchemy import make_url
from typer.testing import CliRunner

from learntrace_cli.main import app
from scripts.servers import find_program
from tests.support import sql


def command(*arguments, status=0):
    """Runs `learntrace` in this process, which saves its start-up, and returns what it printed."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


@contextmanager
def admin(address):
    with closing(KafkaAdminClient(bootstrap_servers=address)) as client:
        yield client


def message(student="ada", event_id="e1", **changes):
    fields = {
        "version": 1,
        "type": "response",
        "student_id": student,
        "event_id": event_id,
        "question_id": "q1",
        "score": 1,
        "occurred_at": "2024-03-01T10:00:00Z",
        "recorded_at": "2024-03-01T10:00:00Z",
    }
    return json.dumps(fields | changes).encode()


BAD_MESSAGES = {
    "not JSON": b"<answer/>",
    "not UTF-8": b'{"student_id": "\xff\xfe"}',
    "empty": b"",
    "a tombstone": None,
    "not an object": b"[1, 2]",
    "cut short": message()[:-9],
    "too large": message(padding="x" * 500_000),
    "too deep": b"[" * 30_000,
    "too deep a context": message(context={"a": [[[[[[[[[[1]]]]]]]]]]}),
    "a newer version": message(version=2),
    "an unknown type": message(type="bookmark\0"),
    "NUL in an id": message("a\0b"),
    "NUL in a skill": message(skills=["a\0b"]),
    "a raw NUL": message().replace(b"ada", b"a\0a"),
    "a lone surrogate in an id": message("\ud800"),
    "a lone surrogate in the context": message(context={"note": "\udfff"}),
    "NaN for a score": message(score=float("nan")),
    "NaN in the context": message(context={"x": float("nan")}),
    "too long an id": message("x" * 256),
    "too many skills": message(skills=[f"s{number}" for number in range(17)]),
    "the year 1": message(occurred_at="0001-01-01T00:00:00+14:00"),
    "the year 9999": message(recorded_at="9999-12-31T23:59:59-14:00"),
}


def produce(address, topic, values, key=b"default/ada", partition=None, **options):
    with closing(KafkaProducer(bootstrap_servers=address, **options)) as producer:
        sent = [producer.send(topic, value, key, partition=partition) for value in values]
        producer.flush(120)
        for future in sent:
            future.get(120)


def dump(url, path):
    subprocess.run([find_program("pg_dump"), "-Fc", "-Z0", "-f", path, url], check=True)


def restore(url, path):
    """Loads the dump beside the live database, and then puts it in that one's place."""
    name = make_url(url).database
    server, spare = (url.removesuffix(name) + other for other in ("postgres", f"{name}_restored"))
    sql(server, f"CREATE DATABASE {name}_restored")
    subprocess.run([find_program("pg_restore"), "-d", spare, path], check=True)
    sql(server, f"DROP DATABASE {name} WITH (FORCE)")
    sql(server, f"ALTER DATABASE {name}_restored RENAME TO {name}")
