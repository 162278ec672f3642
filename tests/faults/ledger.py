"""A producer's own record of the calls that returned, a line of JSON each."""

from typing import NamedTuple

import msgspec

from tests.faults.workload import Call


class Entry(NamedTuple):
    call: Call
    via: str  # kafka, sql, or "" for an erasure, which does not say
    began: float
    ended: float
    durations: list[float]  # of each try; all but the last raised


def append(path, entry):
    with path.open("ab") as file:
        file.write(msgspec.json.encode(entry) + b"\n")


def read(path):
    return [msgspec.json.decode(line, type=Entry) for line in path.read_bytes().split(b"\n")[:-1]]


def last(path):
    """The latest entry of a ledger of single answers, while it is being written."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4096))
        lines = file.read().split(b"\n")
    return msgspec.json.decode(lines[-2], type=Entry) if len(lines) > 2 else None


def resume(path):
    """Cuts off a line that a kill left unfinished, and returns the whole ones."""
    with path.open("r+b") as file:
        file.truncate(file.read().rfind(b"\n") + 1)
    return read(path)
