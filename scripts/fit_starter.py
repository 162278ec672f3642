"""Fits the starter model on simulated students, and writes it into the package.

Usage: python -m scripts.fit_starter [OUT]
"""

import sys
from pathlib import Path

import torch

from learntrace_training.training import train
from scripts.simulated import simulated_history

SHIPPED = Path(__file__).parents[1] / "sdk/learntrace/model/starter.bundle"


def main(out: Path) -> None:
    torch.set_num_threads(1)
    history = simulated_history(1100, 150, questions=4000, skills=40)
    bundle = train(history, "starter", {"device": "cpu", "obscured": 0}, say=print).bundle
    out.write_bytes(bundle.to_bytes())
    print(bundle.manifest.training["dynamics"], bundle.manifest.metrics, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else SHIPPED)
