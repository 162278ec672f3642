"""A worker's memory does not follow its backlog."""

import random
import sys
from pathlib import Path

import pytest

import learntrace
from tests.faults import tools
from tests.support import consumer, count, eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@pytest.fixture(autouse=True)
def _small_batches(_no_ambient_settings, monkeypatch):
    # Both backlogs must fill many batches. Otherwise the peaks compare how full the batches got,
    # which depends on what else the machine is doing.
    monkeypatch.setenv("LEARNTRACE_BATCH_SIZE", "500")


def peak_megabytes_until(is_drained):
    with consumer() as process:
        eventually(is_drained, 240)
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.terminate()
        process.wait()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


@pytest.mark.slow
def test_ten_times_the_backlog_and_students_take_little_more_memory(on_kafka, postgres_url):
    def peak_megabytes(students):
        with learntrace.connect() as sdk:
            sdk.record_responses(
                learntrace.Response(student, "q", correct=True, context={"note": "x" * 1000})
                for student in students
            )
        return peak_megabytes_until(lambda: count(postgres_url, "student_states") == students.stop)

    small, large = peak_megabytes(range(8000)), peak_megabytes(range(8000, 88_000))
    print(f"{small:.0f} MB, then {large:.0f} MB")
    # The larger backlog is over 100 MB of JSON.
    assert large - small < 50


@pytest.mark.slow
def test_ten_times_the_large_unreadable_messages_take_little_more_memory(on_kafka, postgres_url):
    def peak_megabytes(each_partition):
        total = count(postgres_url, "rejects") + each_partition * on_kafka.partitions
        for partition in range(on_kafka.partitions):
            messages = [random.Random(0).randbytes(200_000)] * each_partition
            tools.produce(on_kafka.kafka, on_kafka.topic, messages, partition=partition)
        return peak_megabytes_until(lambda: count(postgres_url, "rejects") == total)

    small, large = peak_megabytes(75), peak_megabytes(750)
    print(f"{small:.0f} MB, then {large:.0f} MB")
    # The larger backlog is 600 MB.
    assert large - small < 100
