"""An LMS process. It repeats a call until it returns, and only then notes it in its ledger."""

import fcntl
import json
import logging
import signal
import sys
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

import learntrace
from learntrace.types.errors import UnavailableError
from tests.faults import ledger
from tests.faults.workload import Workload, skills_of

PAUSE_S = 0.05


def send(sdk, call):
    """Returns which store took the call."""
    sdk, first = sdk.for_tenant(call.tenant), call.answers[0]
    if call.kind == "erase":
        sdk.erase_student(first.student)
        return ""
    if call.kind == "retract":
        return sdk.retract(first.student, first.event_id).via
    if call.kind == "regrade":
        return sdk.regrade(first.student, first.event_id, score=first.score).via
    responses = [
        {
            "student_id": answer.student,
            "question_id": f"q{answer.question}",
            "event_id": answer.event_id,
            "score": answer.score,
            "skills": skills_of(answer.question),
            "occurred_at": datetime.fromtimestamp(answer.time, UTC),
        }
        for answer in call.answers
    ]
    if len(responses) == 1:
        return sdk.record_response(**responses[0], wait=first.question % 20 == 0).via
    return sdk.record_responses(responses)[0].via


def send_until_it_returns(sdk, call):
    began, durations, via = time.time(), [], None
    while via is None:
        started = time.monotonic()
        try:
            via = send(sdk, call)
        except UnavailableError:
            durations.append(time.monotonic() - started)
            time.sleep(4 * PAUSE_S)
    return ledger.Entry(call, via, began, time.time(), [*durations, time.monotonic() - started])


def main(folder, workload):
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    path = folder / f"{workload.producer}.ledger"
    number = len(ledger.resume(path))
    with learntrace.connect() as sdk, (folder / "gate").open() as gate:
        while not stop.is_set():
            # Single answers flow all the time. Bulk calls go as far as the run has allowed.
            allowed = workload.size == 1 or number < (folder / "quota").stat().st_size
            if allowed:
                fcntl.flock(gate, fcntl.LOCK_SH)
                ledger.append(path, send_until_it_returns(sdk, workload.call(number)))
                fcntl.flock(gate, fcntl.LOCK_UN)
                number += 1
            time.sleep(PAUSE_S)


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    main(Path(sys.argv[1]), Workload(*json.loads(sys.argv[2])))
