"""The model file: a zip of a manifest, two tables of numbers and three ONNX graphs."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AwareDatetime, BaseModel, JsonValue, NonNegativeInt

from learntrace.types.errors import BundleError

FORMAT_VERSION = 1
MAX_BYTES = 2 << 30
GRAPHS = ("update", "predict", "mastery")

Floats = NDArray[np.float32]


class Manifest(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    architecture: str
    student_width: NonNegativeInt
    memory_width: NonNegativeInt
    # The id at position i has row i + 1 of its table. Row 0 stands for every unknown id.
    questions: list[str] = []
    skills: list[str] = []
    # For each question, the positions in `skills` of the tags that it was trained with.
    question_skills: list[list[NonNegativeInt]] = []
    trained_until: AwareDatetime | None = None
    metrics: dict[str, float] = {}
    training: dict[str, JsonValue] = {}


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    question_table: Floats
    skill_table: Floats
    graphs: dict[str, bytes]
    # Files that only training tools read.
    extras: dict[str, bytes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        manifest = self.manifest
        for table, ids in (
            (self.question_table, manifest.questions),
            (self.skill_table, manifest.skills),
        ):
            if table.dtype != np.float32 or table.ndim != 2 or len(table) != len(ids) + 1:
                raise ValueError("a table does not match its vocabulary")
            if not np.isfinite(table).all():
                raise ValueError("a table holds a number that is not finite")
        if len(manifest.question_skills) != len(manifest.questions) or any(
            position >= len(manifest.skills)
            for tags in manifest.question_skills
            for position in tags
        ):
            raise ValueError("the questions' skills do not match the vocabulary")

    def to_bytes(self) -> bytes:
        members = {
            "manifest.json": self.manifest.model_dump_json().encode(),
            "questions.npy": _npy(self.question_table),
            "skills.npy": _npy(self.skill_table),
            **{f"{name}.onnx": self.graphs[name] for name in GRAPHS},
            **{f"extras/{name}": content for name, content in self.extras.items()},
        }
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in members.items():
                # A ZipInfo has a fixed date, so equal models give equal files.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise BundleError(f"The bundle unpacks to more than {MAX_BYTES >> 30} GiB.")
                members = {name: archive.read(name) for name in archive.namelist()}
            return cls(
                _read_manifest(members["manifest.json"]),
                np.load(io.BytesIO(members["questions.npy"]), allow_pickle=False),
                np.load(io.BytesIO(members["skills.npy"]), allow_pickle=False),
                {name: members[f"{name}.onnx"] for name in GRAPHS},
                {
                    name.removeprefix("extras/"): extra
                    for name, extra in members.items()
                    if name.startswith("extras/")
                },
            )
        except _DAMAGE as error:
            raise damaged(error) from error


_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, TypeError, ValueError)


def damaged(cause: Exception, model_id: str | None = None) -> BundleError:
    return BundleError(
        f"The file is damaged or is not a model bundle ({type(cause).__name__}: {cause}). "
        "Copy it again, or make a new one with `learntrace train`.",
        model_id,
    )


def read_bundle_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BundleError(f"Cannot read the bundle {path}: {error.strerror}.") from error


def starter_bytes() -> bytes:
    return files("learntrace.model").joinpath("starter.bundle").read_bytes()


def _read_manifest(content: bytes) -> Manifest:
    values = json.loads(content)
    if values["format_version"] > FORMAT_VERSION:
        raise BundleError(
            f"The bundle has format {values['format_version']}, and this release reads formats up "
            f"to {FORMAT_VERSION}. Upgrade learntrace, or train the model with this release."
        )
    return Manifest.model_validate(values)


def _npy(table: Floats) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, table, allow_pickle=False)
    return buffer.getvalue()
