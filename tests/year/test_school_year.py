"""A whole year on Kafka and PostgreSQL, with an LMS listening each way."""

import json
import random
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import jsonschema
import pytest
from kafka import KafkaConsumer, TopicPartition

import learntrace
import learntrace.testing
from learntrace import Question, Response
from learntrace.types.changes import CHANGE
from tests.bundles import variant
from tests.faults import tools
from tests.support import consumer, differences, drain, eventually, sql
from tests.year.support import Listener

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "change.schema.json").read_text())
SEPTEMBER = datetime.now(UTC) - timedelta(days=330)
STUDENTS = [f"pupil-{number}" for number in range(30)] + ["guest"]
SKILLS = ["add", "frac", "ratio"]


def month(number, rng):
    """Question frac-3 is marked by B, though A is right."""
    for at, student in enumerate(STUDENTS):
        for place in range(12):
            skill = rng.choice(SKILLS)
            question = f"{skill}-{rng.randrange(25)}"
            choice = "A" if rng.random() < 0.15 + at / 30 + number / 30 else "B"
            yield {
                "student_id": student,
                "question_id": question,
                "correct": choice == ("B" if question == "frac-3" else "A"),
                "choice": choice,
                "skills": [skill],
                "event_id": f"{number}-{place}",
                "occurred_at": SEPTEMBER + timedelta(days=30 * number + place, seconds=at),
            }


def as_it_should_have_been(answers):
    """Who has mastered what, had nothing ever needed a repair."""
    with learntrace.testing.connect() as sdk:
        sdk.record_responses(
            one
            | {
                "student_id": one["student_id"].replace("guest", "pupil-3"),
                "event_id": number,
                "correct": one["choice"] == "A",
                "skills": [skill.replace("frac", "fractions") for skill in one["skills"]],
            }
            for number, one in enumerate(answers)
            if one["student_id"] != "pupil-29"
        )
        last = {(id_, one.skill): one.mastered for id_ in STUDENTS for one in sdk.history(id_)}
    return {pair for pair, mastered in last.items() if mastered}


@pytest.mark.timeout(600)
def test_both_listeners_end_with_the_badges_of_a_fresh_fold(
    on_kafka, postgres_url, tmp_path, monkeypatch
):
    monkeypatch.setenv("LEARNTRACE_KAFKA_OPTIONS", '{"session_timeout_ms": 3000}')
    rng, by_cursor, by_topic = random.Random(1), Listener(), Listener()
    months = [list(month(number, rng)) for number in range(10)]
    lines = (
        "{student_id},{question_id},{correct},{choice},{skills[0]},{event_id},{occurred_at}".format(
            **one
        )
        for one in months[0]
    )
    header = "student_id,question_id,correct,choice,skills,event_id,timestamp"
    (tmp_path / "old.csv").write_text("\n".join([header, *lines]))
    (tmp_path / "new.bundle").write_bytes(variant())
    tools.command("import", tmp_path / "old.csv")

    def status():
        return json.loads(tools.command("status", "--json"))

    def term(*numbers):
        for number in numbers:
            sdk.record_responses(Response(**one) for one in months[number])
            by_cursor.poll(sdk)

    with learntrace.connect() as sdk:
        with consumer():  # each ends by being killed
            term(1, 2)
            eventually(lambda: status()["lag"] == 0)
            tools.dump(postgres_url, tmp_path / "dump")
            term(3)
            assert sdk.regrade_question("frac-3", key="A").answers > 10
            term(4)
        with consumer():
            sdk.merge_students("guest", into="pupil-3")
            term(5)
            sdk.rename_skill("frac", "fractions")
            tools.command("models", "activate", tmp_path / "new.bundle")
            sdk.register_questions([Question("add-0", text="1 + 1?")])
            term(6)
            eventually(lambda: status()["lag"] == 0)
        drain()
        by_cursor.poll(sdk)
        with consumer():
            tools.restore(postgres_url, tmp_path / "dump")
            term(7, 8)
            sdk.erase_student("pupil-29")
            term(9)
        drain()
        tools.command("refold")
        drain()
        by_cursor.poll(sdk)

    catalog, model = status()["problems"]
    assert "1 changes to the catalog" in catalog and "1 changes of model" in model
    assert json.loads(tools.command("status", "--json", "--clear-losses"))["problems"] == []
    with closing(KafkaConsumer(bootstrap_servers=on_kafka.kafka)) as reader:
        partitions = [TopicPartition(on_kafka.topic_of_changes, number) for number in range(4)]
        reader.assign(partitions)
        reader.seek_to_beginning()
        ends = reader.end_offsets(partitions)
        while any(reader.position(one) < end for one, end in ends.items()):
            for message in (one for own in reader.poll(500).values() for one in own):
                jsonschema.validate(json.loads(message.value), SCHEMA)
                by_topic.hear(CHANGE.validate_json(message.value))

    expected = as_it_should_have_been([one for own in months for one in own])
    assert 20 < len(expected) < 80
    for lms in (by_cursor, by_topic):  # the LMS removes the student that it erases
        assert {badge for badge in lms.badges if badge[0] != "pupil-29"} == expected
    assert (
        set(sql(postgres_url, "SELECT student_id, skill FROM learntrace_mastery WHERE mastered"))
        == expected
    )
    assert differences(postgres_url) == []
