"""Train on a release and score its test rows, beside the same model trained without balancing."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._utils import threads
from .._utils.arrays import Codes
from ..io.names import find_column
from ..preprocessing.transform import Transform
from ..settings import NO_BALANCING, Settings
from ..steps.validate import validate
from ..validation.labels import labels_among
from ..validation.validated import Validated
from . import metrics, models
from .curves import curves
from .decisions import check_threshold, fit_decision_rule
from .features import Features
from .out_of_fold import model_out_of_fold
from .predictor import Predictor

OUT_OF_BAG = {"balanced": "oob_error_including_synthetic", "unbalanced": "oob_error"}
DIGITS = 6


@dataclass(frozen=True)
class Scored:
    """The scores and plots of both models, and the balanced model itself."""

    metrics: dict[str, metrics.Scores]  # "balanced" and "unbalanced"; None where the test rows cannot tell
    plots: dict[str, pd.DataFrame]  # "roc", "precision_recall", and "confusion" with a line per test row
    predictor: Predictor


def train_and_score(
    train: pd.DataFrame,
    test: pd.DataFrame,
    unbalanced: pd.DataFrame,
    transform: Transform,
    settings: Settings,
) -> Scored:
    """Fit on `train`, and on the real training rows `unbalanced`, and score both models on `test`.

    Calibration balances folds of `unbalanced` again, so `settings` must be those that made the release.
    """
    features = Features.fit(unbalanced, transform, settings.release.normalized)
    data = _validate_release(unbalanced, features, settings.split.time)
    size, scores, lines = len(data.classes), {}, []
    check_threshold(settings.train.threshold, size)
    labels, weights = _labels(test, data), features.weights(test) if len(test) else np.empty(0)
    with threads.limit(settings.run.threads):
        trained = {
            "balanced": _trained(train, data, features, settings),
            "unbalanced": _trained(unbalanced, data, features, settings.changed(**NO_BALANCING)),
        }
    read = {name: predictor.read(test) for name, (predictor, _) in trained.items()}
    for name, (predictor, error) in trained.items():
        (probabilities, decisions), positive = read[name], predictor.decision_rule.positive
        found = metrics.score(labels, decisions, probabilities, weights, positive)
        found["brier"] = metrics.brier(labels, probabilities, weights)
        found |= {OUT_OF_BAG[name]: error} if settings.train.model == "forest" else {}
        found["threshold"] = predictor.decision_rule.effective_threshold(size)
        scores[name] = {key: value and round(value, DIGITS) for key, value in found.items()}
        lines.append(curves(name, labels, probabilities, weights, positive))
    plots = {key: pd.concat([line[key] for line in lines], ignore_index=True) for key in lines[0]}
    names = np.array(data.classes, object)
    plots["confusion"] = pd.DataFrame(
        {"actual": names[labels], "predicted": names[read["balanced"][1]]}
    ).infer_objects()
    return Scored(scores, plots, trained["balanced"][0])


def _trained(
    frame: pd.DataFrame, real: Validated, features: Features, settings: Settings
) -> tuple[Predictor, float | None]:
    """Fit and calibrate a model. Returns it with its out-of-bag error, if it is a forest."""
    model, size = settings.train.model, len(real.classes)
    labels, weights = _labels(frame, real), features.weights(frame)
    positive = metrics.positive_class(settings.train.positive, real.classes, real.counts)
    estimator = models.fit(model, features.matrix(frame, model), labels, weights, settings, out_of_bag=True)
    error = models.take_out_of_bag_error(estimator, labels) if model == "forest" else None

    shares = np.bincount(real.labels, features.weights(real.table.first)), np.bincount(labels, weights, size)
    predictions = partial(model_out_of_fold, real, model, settings)
    made = fit_decision_rule(estimator, *shares, predictions, settings.train.threshold, positive)
    return Predictor(model, estimator, features, made, real.classes), error


def _validate_release(real: pd.DataFrame, features: Features, time: Any) -> Validated:
    """Validate a release's real rows, in their own units so that folds round whole numbers as it did."""
    transform, time = features.transform, time if time is None else find_column(time, real.columns)
    used = (
        c for c in transform.columns if c.name in real and (c.role not in ("id", "carried") or c.name == time)
    )
    roles = {item.name: item.role for item in used}
    frame = real[list(roles)]
    for item in transform.numbers if features.scaled else ():
        frame[item.name] = item.unscaled(frame[item.name])
    return validate(frame, Settings().changed(target=transform.target, time=time), None, known_roles=roles)


def _labels(frame: pd.DataFrame, real: Validated) -> Codes:
    return labels_among(frame[real.target], real.classes, "the test table", "the training table")
