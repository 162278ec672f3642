"""Gathers rows by student, on disk once they are many, so that memory stays bounded."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from learntrace.types.errors import UnavailableError

ROWS_IN_MEMORY = 250_000
PARTITIONS = 128


class Staging:
    def __init__(self) -> None:
        self._held: list[pl.DataFrame] = []
        self._folder: TemporaryDirectory[str] | None = None
        self._partitions: dict[int, list[Path]] = {}

    def add(self, rows: pl.DataFrame) -> None:
        self._held.append(rows)
        if sum(map(len, self._held)) >= ROWS_IN_MEMORY:
            self._spill()

    def groups(self) -> Iterator[pl.DataFrame]:
        """Frames that each hold all the rows of their students, in the order of adding."""
        if self._held and not self._partitions:
            yield pl.concat(self._held, rechunk=True)
            return
        if self._held:
            self._spill()
        for _, paths in sorted(self._partitions.items()):
            yield pl.concat((pl.read_ipc_stream(path) for path in paths), rechunk=True)

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()

    def _spill(self) -> None:
        rows, self._held = pl.concat(self._held, rechunk=True), []
        numbered = rows.with_columns(partition=pl.col("student_id").hash() % PARTITIONS)
        try:
            self._folder = self._folder or TemporaryDirectory(prefix="learntrace-")
            for part in numbered.partition_by("partition"):
                paths = self._partitions.setdefault(part["partition"][0], [])
                paths.append(Path(self._folder.name, f"{part['partition'][0]}-{len(paths)}"))
                part.drop("partition").write_ipc_stream(paths[-1], compression="lz4")
        except OSError as error:
            raise UnavailableError(
                f"cannot sort the rows in the temporary folder ({error}); set TMPDIR to a roomy one"
            ) from error
