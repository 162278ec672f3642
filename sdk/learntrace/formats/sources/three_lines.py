"""The research format: for each student a count, a line of skill ids and a line of marks."""

import re
from collections.abc import Iterator
from itertools import batched, islice

import polars as pl

from learntrace.formats.readers.files import File
from learntrace.formats.readers.table import CHUNK_ROWS, Columns, Table
from learntrace.types.errors import InvalidInputError
from learntrace.types.ids import digest

HEADER = "student_id", "question_id", "skills", "correct"


def open_three_lines(file: File) -> Table | None:
    head = [cells for _, cells in islice(_lines(file), 3)]
    if len(head) < 3 or head[0] != [str(len(head[1]))] or set(head[2]) - {"0", "1"}:
        return None
    # Its students have no ids, and another file's first student is somebody else.
    name = digest(str(head))[:6]

    def rows() -> Iterator[tuple[object, ...]]:
        for number, lines in enumerate(batched(_lines(file), 3, strict=False), 1):
            if len(lines) < 3 or any([str(len(cells))] != lines[0][1] for _, cells in lines[1:]):
                raise InvalidInputError(
                    f"line {lines[0][0]}: should be a count, then lines of so many ids and marks"
                )
            for skill, mark in zip(lines[1][1], lines[2][1], strict=True):
                yield f"{name}-{number}", skill, skill, mark, lines[2][0]

    def chunks(columns: Columns) -> Iterator[pl.DataFrame]:
        for some in batched(rows(), CHUNK_ROWS, strict=False):
            named = {field: HEADER[place] for field, place in columns.items()}
            yield pl.DataFrame(some, [*HEADER, "line"], orient="row").select(
                "line", ragged=False, **named
            )

    return Table(HEADER, chunks)


def _lines(file: File) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(file.lines(), 1):
        if not line.startswith("```") and (cells := re.findall(r"[^,;\s\"]+", line)):
            yield number, cells
