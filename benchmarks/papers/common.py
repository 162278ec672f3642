"""What the experiments share: where the data is, and where their results go."""

import io
import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.figure import Figure
from PIL import Image

from learntrace.formats import read_history, read_questions

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("LEARNTRACE_DATA", ROOT.parent / "shared" / "data"))
# Bundles and figures of finished runs. They derive from the data, so git ignores them.
RESULTS = ROOT / ".cache" / "papers"
IMAGES = ROOT / "docs" / "images"


def history(data_set: str, part: str) -> pl.DataFrame:
    return read_history(DATA / f"{data_set}.{part}.csv.gz")


def fifths(rows: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Each fifth of the students in turn: the others' rows, then its own."""
    fifth = pl.Series(zlib.crc32(one.encode()) % 5 for one in rows["student_id"])
    for held_out in range(5):
        yield rows.filter(fifth != held_out), rows.filter(fifth == held_out)


def questions() -> pl.DataFrame:
    return read_questions(DATA / "dbe_kt22.questions.csv")


def save(name: str, result: Any) -> None:
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{name}.json").write_text(json.dumps(result))


def saved(name: str) -> Any:
    """The result of an earlier run, or None."""
    path = RESULTS / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else None


def print_table(header: list[str], rows: list[list[Any]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def short(figure: float) -> str:
    return f"{figure:.3f}".removeprefix("0")


def save_figure(figure: Figure, name: str) -> None:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    # A palette makes the file about a third of the size.
    Image.open(buffer).convert("RGB").quantize(128).save(IMAGES / f"{name}.png", optimize=True)
