"""The JSON that producers in other languages write."""

import json
import subprocess
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import learntrace
from learntrace.types import events
from scripts.servers import Kafka
from tests.support import drain

DOCS = Path(__file__).parents[2] / "docs"
SCHEMA = json.loads((DOCS / "event.schema.json").read_text())


def documented_events():
    block = (DOCS / "reference/events.md").read_text().split("```json\n")[1].split("```")[0]
    return block.splitlines()


def test_the_published_schema_is_the_one_that_the_consumer_reads_by():
    assert events.json_schema() == SCHEMA


@pytest.mark.parametrize("line", documented_events())
def test_documented_events_and_our_own_meet_the_schema(line):
    event = events.decode(line.encode())
    jsonschema.validate(json.loads(line), SCHEMA)
    jsonschema.validate(json.loads(events.encode(event)), SCHEMA)
    assert events.decode(events.encode(event)) == event


@given(st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1), st.floats(0, 1))
def test_an_event_survives_the_wire(text, score):
    response = learntrace.Response(text, text, score=score, skills=[text], context={text: [score]})
    event = response.to_event("default")
    assert events.decode(events.encode(event)) == event


def test_batches_in_every_codec_are_applied(on_kafka):
    codecs = ["gzip", "lz4", "snappy", "zstd"]
    for codec in codecs:
        with learntrace.connect(kafka_options={"compression_type": codec}) as sdk:
            receipt = sdk.record_response("ada", "q", correct=True, context={"long": "a" * 2000})
        assert receipt.via == "kafka"
    drain()
    with learntrace.connect() as sdk:
        assert sdk.mastery("ada")[learntrace.OVERALL].attempts == len(codecs)


def test_an_event_from_kafkas_own_java_producer_is_applied(on_kafka):
    line = documented_events()[0]
    producer = Kafka.java(
        "org.apache.kafka.tools.ConsoleProducer",
        *("--bootstrap-server", on_kafka.kafka, "--topic", on_kafka.topic),
        *("--property", "parse.key=true"),
    )
    subprocess.run(producer, input=f"default/ada\t{line}\n".encode(), check=True)
    drain()
    with learntrace.connect() as sdk:
        assert sdk.mastery("ada")["fractions"].attempts == 1
