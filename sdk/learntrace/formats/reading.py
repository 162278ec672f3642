"""The one reader behind `import`, `train` and `evaluate`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from unicodedata import normalize

import polars as pl

from learntrace.formats.identity import identified, merged
from learntrace.formats.options import ReadOptions
from learntrace.formats.readers.files import File
from learntrace.formats.readers.opening import is_binary, open_table
from learntrace.formats.readers.table import listed
from learntrace.formats.report import FileReport, Report
from learntrace.formats.rows import checked
from learntrace.formats.sources import assistments, datashop, moodle, tables
from learntrace.formats.sources.exports import EXPORTS, PYBKT
from learntrace.formats.sources.logs import Asides, open_log
from learntrace.formats.sources.plain import PLAIN, mark_book
from learntrace.formats.sources.three_lines import open_three_lines
from learntrace.formats.staging import Staging
from learntrace.types.errors import InvalidInputError

type Paths = str | PathLike[str] | Iterable[str | PathLike[str]]

_OWN_READERS = (assistments, datashop, moodle)
_FULL_RANK = 3  # as much as a plain table with a student, a question and a mark


@contextmanager
def errors_naming(path: str | PathLike[str]) -> Iterator[None]:
    """Puts the file's name before any complaint about it."""
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from error


def _spelt_alike(names: set[str]) -> str:
    keys = {name: normalize("NFKC", name).casefold().rstrip(".") for name in sorted(names)}
    counts = Counter(keys.values())
    return listed(sorted((name for name in keys if counts[keys[name]] > 1), key=keys.__getitem__))


class Reading:
    """Reads files to their end before it gives any answer, so an unclear file stores nothing."""

    def __init__(self, options: ReadOptions | None = None) -> None:
        self.options = options or ReadOptions()
        self.report = Report()
        self.asides = Asides()
        self.files: list[FileReport] = []
        self.rows_read = 0
        self._staging = Staging()

    def read(self, paths: Paths, progress: Callable[[int], None] = lambda rows: None) -> None:
        skills: set[str] = set()
        for path in [paths] if isinstance(paths, str | PathLike) else paths:
            report = FileReport(self.report, str(path))
            with errors_naming(path):
                for chunk in self._chunks(File(Path(path), self.options.encoding), report):
                    rows = checked(chunk, report).with_columns(
                        file=len(self.files), row=pl.int_range(pl.len()) + self.rows_read
                    )
                    self._staging.add(rows)
                    self.rows_read += rows.height
                    skills.update(rows["skills"].explode().drop_nulls().unique())
                    progress(rows.height)
            self.files.append(report)
        if alike := _spelt_alike(skills):
            self.report.note(
                f"these differ only in spelling, but count as separate skills: {alike}"
            )

    def answers(self) -> Iterator[pl.DataFrame]:
        """Frames that each hold all the answers of their students, in the order of folding."""
        for rows in self._staging.groups():
            answers = merged(identified(rows, self.options.source), self.files)
            self.report.taken += answers.height
            yield answers.sort("student_id", "occurred_at", "position", "row")

    def close(self) -> None:
        self._staging.close()

    def _chunks(self, file: File, report: FileReport) -> Iterator[pl.DataFrame]:
        options, is_text = self.options, not is_binary(file)
        if is_text and file.holds_json() and (log := open_log(file, options, report, self.asides)):
            return log
        table = (is_text and open_three_lines(file)) or open_table(
            file, self._rank, options, report
        )
        for export in _OWN_READERS:
            if export.recognises(table.header):
                chunks: Iterator[pl.DataFrame] = export.read(table, options, report)
                return chunks
        known = (one for one in (*EXPORTS, PLAIN, PYBKT) if one.recognises(table.header, options))
        source = next(known, None) or mark_book(table, options) or PLAIN
        return tables.read(source, table, options, report, self.asides.questions)

    def _rank(self, header: Sequence[str]) -> int:
        if any(export.recognises(header) for export in _OWN_READERS):
            return _FULL_RANK if sum(map(bool, header)) > 3 else 0
        if any(export.recognises(header, self.options) for export in EXPORTS):
            return _FULL_RANK
        return PLAIN.rank(header, self.options)
