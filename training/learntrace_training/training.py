"""From a history frame to a trained model and its bundle."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl
import torch

from learntrace.formats.writing import written_whole
from learntrace.model.bundle import Bundle, Floats
from learntrace.types.errors import ConfigurationError, InvalidInputError
from learntrace_training.data.dataset import FOLDS, Catalog, Dataset
from learntrace_training.data.history import is_one_exam, reordered
from learntrace_training.evaluation.metrics import measure
from learntrace_training.export.bundle import export
from learntrace_training.export.graphs import with_fallback
from learntrace_training.features.difficulty import Facts
from learntrace_training.features.replay import fit_dynamics, replay
from learntrace_training.features.text import QuestionTexts
from learntrace_training.features.tracker import Tracker
from learntrace_training.fit.batches import Batches
from learntrace_training.fit.loop import Epoch, fit
from learntrace_training.models import find_model
from learntrace_training.network import Context, Network
from learntrace_training.settings import Settings

DEFAULT_MODEL = "default"
LEAST_STUDENTS, LEAST_RESPONSES = 3, 30
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Trained:
    epochs: list[Epoch]
    network: Network
    tracker: Tracker
    facts: Facts
    catalog: Catalog
    settings: Settings
    _export: Callable[[], Bundle]

    @cached_property
    def bundle(self) -> Bundle:
        """Exported on first use, as that takes seconds and an experiment may only `predict`."""
        return self._export()

    def predict(self, history: pl.DataFrame) -> Floats:
        """The torch model's probability for each row, from that student's earlier rows."""
        data = Dataset.encode(history, self.catalog)
        features = replay(self.tracker, data, self.facts, np.full_like(data.fold, FOLDS))
        batches = Batches(data, features, self.settings, CPU)
        logits = batches.logits(self.network, np.arange(len(data.lengths)))
        familiar = batches.question + batches.skills.sum(1)
        probability: Floats = with_fallback(logits, features[:, 0], familiar).numpy()
        return probability[np.argsort(data.source_row)]


def train(
    history: pl.DataFrame,
    model: str = DEFAULT_MODEL,
    settings: Mapping[str, object] | None = None,
    *,
    texts: QuestionTexts | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> Trained:
    """Trains the network on nine tenths of the students, and stops early on the rest."""
    network_type = find_model(model)
    chosen = check_settings(model, settings or {}, with_texts=bool(texts))
    device = _device(chosen)
    students = history["student_id"].n_unique()
    if students < LEAST_STUDENTS or len(history) < LEAST_RESPONSES:
        raise InvalidInputError(
            f"Too little data to train on: {len(history)} responses of {students} students. "
            f"It takes at least {LEAST_RESPONSES} responses of {LEAST_STUDENTS} students."
        )

    say(f"Training {model} on {len(history):,} responses of {students:,} students ({device.type})")
    if is_one_exam(history):  # its order is the paper's, and placement asks in any
        history = reordered(history, chosen.seed)
    catalog = Catalog.of(history) if network_type.knows_ids else Catalog()
    data = Dataset.encode(history, catalog, chosen.seed)
    facts = network_type.tracker_type.facts(data)
    tracker = network_type.tracker_type.of(data, fit_dynamics(data, facts))
    random = np.random.default_rng(chosen.seed)
    obscured = data.obscured(chosen.obscured, random)
    features = replay(tracker, obscured, facts, data.fold)
    torch.manual_seed(chosen.seed)
    network = network_type(Context(data, features, texts, say), chosen).to(device)
    batches = Batches(obscured, features, chosen, device)
    epochs = fit(network, batches, chosen, say)

    logits, scores, _ = batches.validation(network)
    network.to(CPU)
    extras = {"question_counts.npy": _question_counts(data), **network.extras()}
    exporter = partial(
        export,
        tracker,
        network,
        facts,
        history,
        extras,
        architecture=model,
        questions=catalog.questions,
        skills=catalog.skills,
        question_skills=catalog.question_skills,
        trained_until=history["occurred_at"].max() if network_type.knows_ids else None,
        metrics=_metrics(scores.numpy(), logits.sigmoid().numpy()),
        training={
            "responses": len(history),
            "students": students,
            "passes": len(epochs),
            "settings": chosen.model_dump(mode="json"),
            "dynamics": tracker.dynamics._asdict(),
        },
    )
    return Trained(epochs, network, tracker, facts, catalog, chosen, exporter)


def check_settings(model: str, settings: Mapping[str, object], *, with_texts: bool) -> Settings:
    network_type = find_model(model)
    if with_texts and not network_type.reads_texts:
        raise InvalidInputError(f"The {model} model reads no text. Leave out --questions.")
    return network_type.settings_type.parse(settings)


def write_bundle(bundle: Bundle, path: Path) -> None:
    with written_whole(path) as unfinished:
        unfinished.write_bytes(bundle.to_bytes())


def _device(settings: Settings) -> torch.device:
    if settings.device == "cpu":
        return CPU
    if torch.cuda.is_available():
        return torch.device("cuda")
    if settings.device == "cuda":
        raise ConfigurationError("torch finds no GPU here. Leave the device setting out.")
    return CPU


def _metrics(scores: Floats, probabilities: Floats) -> dict[str, float]:
    measured = measure(scores, probabilities)
    return {name: value for name, value in measured.items() if value is not None}


def _question_counts(data: Dataset) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, np.bincount(data.steps.question, minlength=data.question_count)[1:])
    return buffer.getvalue()
