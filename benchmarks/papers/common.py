"""What the experiments share: where the data is, and where their results go."""

import io
import json
import os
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
