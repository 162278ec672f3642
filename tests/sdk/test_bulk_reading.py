"""The quick ways of reading Kafka's bytes agree with the plain ones."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from learntrace import InvalidInputError
from learntrace.kafka.records import unpack
from learntrace.types.bulk import WORTH_IT_FROM, decode_responses
from learntrace.types.events import decode

PLAIN = {
    "type": "response",
    "student_id": "ada",
    "event_id": "e",
    "question_id": "q",
    "score": 1,
    **dict.fromkeys(("occurred_at", "recorded_at"), datetime(2025, 1, 1, tzinfo=UTC).isoformat()),
}
FIELDS = [
    *PLAIN,
    "version",
    "tenant",
    "skills",
    "duration_s",
    "hints",
    "context",
    "choice",
    "course",
    "revises",
]
ODD = [
    *(None, True, 0, 2, -1, 0.5, 1e10, "", "x", "a\0", "y" * 600, "regrade", "response"),
    *(
        [],
        ["b", "a"],
        ["a", "a"],
        [""],
        [7],
        list("abcdefghijklmnopq"),
        {},
        {"a": "z" * 5000},
        {"a": [1]},
    ),
    *(
        "2025-01-01T00:00:00",
        "1800-01-01T00:00:00Z",
        "2026-01-01 00:00:00+02:00",
        "2999-01-01T00:00:00Z",
        "2024-01-01T00:00:00.1234567Z",
    ),
]


@pytest.mark.parametrize("field", FIELDS)
def test_a_batch_gives_only_what_decoding_each_would(field):
    plain = json.dumps(PLAIN).encode()
    assert decode_responses([plain] * WORTH_IT_FROM) == [decode(plain)] * WORTH_IT_FROM
    without = {name: value for name, value in PLAIN.items() if name != field}
    for content in (without, *(PLAIN | {field: value} for value in ODD)):
        message = json.dumps(content).encode()
        try:
            expected = decode(message)
        except InvalidInputError:
            expected = None
        assert decode_responses([message, *[plain] * WORTH_IT_FROM])[0] in (None, expected), content


some_bytes = st.none() | st.binary(max_size=20) | st.integers(60, 20_000).map(bytes)
headers = st.lists(st.tuples(st.text(max_size=3), some_bytes), max_size=2)


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(0, 2**42), some_bytes, some_bytes, headers), min_size=1, max_size=9
    )
)
def test_records_unpack_as_kafka_python_unpacks_them(records):
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1 << 24)
    for offset, record in enumerate(records):
        builder.append(100 * offset, *record)
    content = bytes(builder.build())
    batch, body = DefaultRecordBatch(content), content[DefaultRecordBatch.HEADER_STRUCT.size :]
    messages = unpack(body, len(records), 0, batch.first_timestamp)
    assert [(one.offset, one.timestamp, one.key, one.value) for one in messages] == [
        (one.offset, one.timestamp, one.key, one.value) for one in batch
    ]
    with pytest.raises(ValueError, match="lengths"):
        unpack(body[:-1], len(records), 0, 0)
