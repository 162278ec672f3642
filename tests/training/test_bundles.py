import io
import json
import random
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from learntrace.model.bundle import Bundle, starter_bytes
from learntrace.model.runtime import Model
from learntrace.types.errors import BundleError
from tests.training.small import trained


def members():
    with zipfile.ZipFile(io.BytesIO(starter_bytes())) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repacked(changes):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in (members() | changes).items():
            if content is not None:
                archive.writestr(name, content)
    return buffer.getvalue()


def manifest(**changes):
    return {"manifest.json": json.dumps(json.loads(members()["manifest.json"]) | changes)}


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_a_bundle_survives_a_round_trip():
    content = trained("dynemb").bundle.to_bytes()
    assert Bundle.from_bytes(content).to_bytes() == content


def test_every_truncation_is_refused():
    content = starter_bytes()
    for length in range(0, len(content), 7):
        with pytest.raises(BundleError, match="damaged"):
            Model(content[:length])


def test_a_flipped_bit_is_refused_or_harmless():
    content, chance = starter_bytes(), random.Random(0)
    whole = Bundle.from_bytes(content)
    for _ in range(1500):
        changed = bytearray(content)
        changed[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
        try:
            bundle = Bundle.from_bytes(bytes(changed))
        except BundleError:
            continue
        assert replace(bundle, extras=whole.extras).to_bytes() == whole.to_bytes()


@pytest.mark.parametrize(
    "changes",
    [
        lambda: {"predict.onnx": None},
        lambda: {"update.onnx": b"not a graph"},
        lambda: {"update.onnx": members()["mastery.onnx"]},
        lambda: {"update.onnx": trained("dynemb").bundle.graphs["update"]},
        lambda: {"manifest.json": b"[]"},
        lambda: {"skills.npy": npy(np.full((1, 3), np.nan, np.float32))},
        lambda: {"skills.npy": npy(np.array([print]))},
        lambda: manifest(questions=["one too many"]),
        lambda: manifest(student_width=99),
    ],
)
def test_parts_that_do_not_fit_are_refused(changes):
    Model(repacked({}))
    with pytest.raises(BundleError, match="damaged"):
        Model(repacked(changes()))


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(BundleError, match=r"format 2.*Upgrade"):
        Model(repacked(manifest(format_version=2, student_width="anything")))
