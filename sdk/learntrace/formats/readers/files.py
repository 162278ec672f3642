"""Opens a file, gzipped or not, and reads the JSON in it."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

import msgspec

from learntrace.types.errors import InvalidInputError

MAX_DOCUMENT_MB = 128
MAX_LINE_CHARS = 1 << 20
WRONG_ENCODING = (
    "the text is not in the expected encoding; save the file as UTF-8, or give --encoding "
    "(cp1252 for Excel's plain CSV in the West, utf-16 for its Unicode Text)"
)

_DOCUMENT_START = re.compile(r'\s*(\{\s*"|\[\s*[\[{\]])')
_ASIDE = re.compile(r"\s*($|#|//|```)")  # no JSON, but a comment or a Markdown fence
_LOGGER_PREFIX = re.compile(r"^[^{]{0,200}\[tracking\][^{]{0,200}")  # Open edX may write one
_JSON_LINE = re.compile(rf'({_LOGGER_PREFIX.pattern}|\s*\[?)\{{\s*".*\}}\]?\s*$')


@dataclass(frozen=True)
class File:
    path: Path
    encoding: str

    @property
    def gzipped(self) -> bool:
        with self.path.open("rb") as raw:
            return raw.read(2) == b"\x1f\x8b"

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        try:
            if self.path.exists() and not self.path.is_file():
                raise InvalidInputError("it is a folder or a pipe; name the files themselves")
            with gzip.open(self.path) if self.gzipped else self.path.open("rb") as stream:
                yield cast(IO[bytes], stream)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InvalidInputError(
                "the gzip data is cut short or damaged; copy it again"
            ) from error
        except OSError as error:
            raise InvalidInputError(f"cannot read it: {error.strerror or error}") from error

    def starts_with(self, *signatures: bytes) -> bool:
        with self.binary() as stream:
            return stream.read(8).startswith(signatures)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Undecodable bytes become U+FFFD, which is an error only in a value that is used."""
        with self.binary() as stream:
            try:
                yield io.TextIOWrapper(stream, self.encoding, errors="replace", newline="")
            except UnicodeError as error:
                raise InvalidInputError(WRONG_ENCODING) from error

    def lines(self, limit: int = MAX_LINE_CHARS) -> Iterator[str]:
        with self.text() as stream:
            yield from iter(partial(stream.readline, limit), "")

    def _head(self) -> list[str]:
        return [line for line in islice(self.lines(), 50) if not _ASIDE.match(line)]

    def holds_json(self) -> bool:
        head = self._head()
        return bool(_DOCUMENT_START.match("".join(head)) or any(map(_JSON_LINE.match, head[:2])))

    def records(self) -> Iterator[tuple[int, Any]]:
        """Each JSON value with its line or, in a file that is one document, its place in it.

        A line that is no JSON gives None.
        """
        if not _has_json_lines(self._head()):
            yield from enumerate(_items(self._document()), 1)
            return
        for number, line in enumerate(self.lines(MAX_DOCUMENT_MB << 20), 1):
            if _ASIDE.match(line):
                continue
            try:
                value = msgspec.json.decode(_LOGGER_PREFIX.sub("", line))
            except msgspec.DecodeError, RecursionError:
                value = None
            for item in _items(value):
                yield number, item

    def _document(self) -> Any:
        with self.text() as stream:
            text = stream.read(MAX_DOCUMENT_MB << 20)
            if stream.read(1):
                raise InvalidInputError(
                    f"one JSON document may have {MAX_DOCUMENT_MB} MB; save it as JSON Lines"
                )
        try:
            return msgspec.json.decode(re.sub(r"(?m)^(#|//|```).*", "", text))
        except (msgspec.DecodeError, RecursionError) as error:
            raise InvalidInputError(
                f"it is neither one JSON value nor JSON Lines: {error}"
            ) from error


def _has_json_lines(head: list[str]) -> bool:
    """Whole objects on lines of their own, and no first line that opens a longer document."""
    opens = bool(head) and head[0].rstrip().endswith(("[", "{", ","))
    return not opens and any(map(_JSON_LINE.match, head))


def _items(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = value.get("statements", value)
    return value if isinstance(value, list) else [value]
