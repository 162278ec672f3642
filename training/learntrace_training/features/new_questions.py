"""Gives questions that have text, but no responses, rows of their own in a trained bundle."""

import io
from dataclasses import replace

import numpy as np
import polars as pl
from sklearn.linear_model import Ridge

from learntrace.model.bundle import Bundle, Floats
from learntrace.types.errors import BundleError
from learntrace_training.features.text import QuestionTexts

_ENCODER, _MAP = "encoder.txt", "text_map.npy"
# A network can learn a small bank's texts by heart, so new text goes through a more wary map.
RIDGE_PENALTY = 3.0


def text_map(texts: QuestionTexts, questions: list[str], rows: Floats) -> dict[str, bytes]:
    """The extras that `add_questions` needs: a linear map from texts to the trained `rows`."""
    features = texts.features(questions)
    has_text = features.any(1)
    ridge = Ridge(RIDGE_PENALTY).fit(features[has_text], rows[has_text])
    buffer = io.BytesIO()
    np.save(buffer, np.vstack([ridge.coef_.T, ridge.intercept_]).astype(np.float32))
    return {_ENCODER: texts.encoder.encode(), _MAP: buffer.getvalue()}


def takes_questions(bundle: Bundle) -> bool:
    return {_ENCODER, _MAP} <= bundle.extras.keys()


def encoder_of(bundle: Bundle) -> str:
    if not takes_questions(bundle):
        raise BundleError(
            f"This {bundle.manifest.architecture} model cannot take questions by their text. "
            "Train one with `learntrace train --model semkt --questions FILE`."
        )
    return bundle.extras[_ENCODER].decode()


def add_questions(bundle: Bundle, questions: pl.DataFrame, texts: QuestionTexts) -> Bundle:
    """Appends the questions that have text and are new to the bundle. All else stays as it is."""
    manifest, encoder = bundle.manifest, encoder_of(bundle)
    new = sorted(texts.embedded.keys() - set(manifest.questions))
    features, weights = texts.features(new), np.load(io.BytesIO(bundle.extras[_MAP]))
    if features.shape[1] + 1 != len(weights):
        raise BundleError(
            f"The encoder {texts.encoder!r} gives vectors of another width than the bundle was "
            f"trained with. Use the same model, {encoder!r}."
        )
    # A row ends with a mark that the question is known, then the network's part.
    rows = bundle.question_table[:1].repeat(len(new), 0)
    rows[:, -weights.shape[1] - 1] = 1
    rows[:, -weights.shape[1] :] = features @ weights[:-1] + weights[-1]

    position = {skill: at for at, skill in enumerate(manifest.skills)}
    skills_of = dict(questions.select("question_id", "skills").iter_rows())
    tags = [[position[s] for s in skills_of[question] if s in position] for question in new]
    longer = {
        "questions": manifest.questions + new,
        "question_skills": manifest.question_skills + tags,
    }
    return replace(
        bundle,
        manifest=manifest.model_copy(update=longer),
        question_table=np.concatenate([bundle.question_table, rows]),
    )
