"""Vectors for the texts of questions. Each text is embedded once, and kept on disk."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from learntrace.model.bundle import Floats
from learntrace.types.errors import ConfigurationError, InvalidInputError

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

# Small enough for a laptop's CPU, and it reads some fifty languages.
DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# The columns of a question file that make up each field.
FIELDS = {
    "text": ("text", "choices"),
    "skill": ("skill_text", "skill_description"),
    "explanation": ("explanation",),
    "misconception": ("misconception",),
}
_TEXTS_PER_COMMIT = 512


@dataclass(frozen=True)
class QuestionTexts:
    encoder: str
    width: int
    # By question, then by field. A question is here only if it has some text.
    embedded: dict[str, dict[str, Floats]]

    def vectors(self, question_ids: Sequence[str], field: str = "text") -> Floats:
        """A row of unit length for each question, or of zeros where it lacks that text."""
        missing = np.zeros(self.width, np.float32)
        rows = [self.embedded.get(question, {}).get(field, missing) for question in question_ids]
        return np.array(rows, np.float32).reshape(len(rows), self.width)

    def features(self, question_ids: Sequence[str]) -> Floats:
        """The vectors of all the fields, side by side."""
        return np.concatenate([self.vectors(question_ids, field) for field in FIELDS], 1)


def embed_questions(questions: pl.DataFrame, encoder: str = DEFAULT_ENCODER) -> QuestionTexts:
    """`encoder` names a sentence-transformers model, on the Hugging Face hub or in a folder."""
    texts = {row["question_id"]: _fields_of(row) for row in questions.iter_rows(named=True)}
    distinct = {text for fields in texts.values() for text in fields.values()}
    if not distinct:
        columns = ", ".join(column for columns in FIELDS.values() for column in columns)
        raise InvalidInputError(f"The question file has no text. Fill in any of: {columns}.")
    vectors = _embed(sorted(distinct), encoder)
    embedded = {
        question: {field: vectors[text] for field, text in fields.items()}
        for question, fields in texts.items()
        if fields
    }
    return QuestionTexts(encoder, len(vectors[min(distinct)]), embedded)


def _fields_of(row: dict[str, str | None]) -> dict[str, str]:
    joined = {
        field: "\n".join(filter(None, map(row.get, columns))).strip()
        for field, columns in FIELDS.items()
    }
    return {field: text for field, text in joined.items() if text}


def _embed(texts: list[str], encoder: str) -> dict[str, Floats]:
    folder = Path(os.environ.get("LEARNTRACE_CACHE_DIR") or Path.home() / ".cache" / "learntrace")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / "text-vectors.sqlite3", timeout=60)) as cache:
            return _through_cache(cache, texts, encoder)
    except (OSError, sqlite3.Error) as error:
        raise ConfigurationError(
            f"Cannot keep text vectors in {folder}: {error}. "
            "Empty that folder, or set LEARNTRACE_CACHE_DIR to another."
        ) from error


def _through_cache(cache: sqlite3.Connection, texts: list[str], encoder: str) -> dict[str, Floats]:
    cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    identity = _identity(encoder)
    keys = {text: hashlib.sha256(json.dumps([identity, text]).encode()).digest() for text in texts}
    vectors = {
        text: np.frombuffer(stored, np.float32)
        for text, key in keys.items()
        for (stored,) in cache.execute("SELECT vector FROM vectors WHERE key = ?", (key,))
    }
    missing = sorted(keys.keys() - vectors.keys(), key=lambda text: (len(text), text))
    if missing:
        model = _load(encoder)
        for first in range(0, len(missing), _TEXTS_PER_COMMIT):
            some = missing[first : first + _TEXTS_PER_COMMIT]
            encoded = model.encode(some, normalize_embeddings=True, show_progress_bar=False)
            vectors.update(zip(some, encoded.astype(np.float32), strict=True))
            with cache:
                rows = [(keys[text], vectors[text].tobytes()) for text in some]
                cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
    return vectors


def _identity(encoder: str) -> str:
    """A folder's model may be tuned again in place, so its files' times are part of its name."""
    folder = Path(encoder)
    if not folder.is_dir():
        return encoder
    return f"{folder.resolve()}@{max((f.stat().st_mtime_ns for f in folder.rglob('*')), default=0)}"


def _load(encoder: str) -> SentenceTransformer:
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(encoder)
    except Exception as error:  # the hub's and transformers' errors share no narrower base
        raise ConfigurationError(
            f"Cannot load the text encoder {encoder!r} ({type(error).__name__}). Name a "
            "sentence-transformers model on the Hugging Face hub, or a folder that holds one."
        ) from error
