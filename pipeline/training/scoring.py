"""Train on a release and score its test rows, beside the same model trained without balancing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import threads
from ..arrays import Codes
from ..blocks.table import Table
from ..errors import DataError, listing
from ..settings import Settings
from ..space.transform import Transform
from ..steps.validate import Validated
from ..tables import failures
from ..tables.cells import find_column
from ..tables.labels import read_labels
from . import metrics, models
from .calibration import Held
from .candidates import NO_BALANCING
from .curves import curves
from .decisions import decider, refuse_threshold
from .features import Features
from .predictor import Predictor
from .trial import held_outputs

OUT_OF_BAG = {"balanced": "oob_error_including_synthetic", "unbalanced": "oob_error"}
DIGITS = 6


@dataclass(frozen=True)
class Scored:
    metrics: dict[str, metrics.Scores]  # "balanced" and "unbalanced"; None where the test rows cannot tell
    plots: dict[str, pd.DataFrame]  # "roc", "precision_recall", and the balanced model's "confusion"
    predictor: Predictor

    def save(self, path: Path) -> None:
        self.predictor.save(path)


def train_and_score(
    train: pd.DataFrame,
    test: pd.DataFrame,
    unbalanced: pd.DataFrame,
    transform: Transform,
    settings: Settings,
) -> Scored:
    """`unbalanced` is the real training rows as they came.

    Calibration balances folds of them again, so `settings` has the seed, clean and oversample of the release.
    """
    features = Features.fit(unbalanced, transform, settings.release.normalized)
    data = _validated(unbalanced, features, settings.split.time)
    size, scores, lines = len(data.classes), {}, []
    refuse_threshold(settings.train.threshold, size)
    labels, weights = _labels(test, data), features.weights(test) if len(test) else np.empty(0)
    with threads.limit(settings.run.threads):
        trained = {
            "balanced": _trained(train, data, features, settings),
            "unbalanced": _trained(unbalanced, data, features, settings.changed(**NO_BALANCING)),
        }
    read = {name: predictor.read(test) for name, (predictor, _) in trained.items()}
    for name, (predictor, error) in trained.items():
        (probabilities, decisions), positive = read[name], predictor.decider.positive
        found = metrics.score(labels, decisions, probabilities, weights, positive)
        found["brier"] = metrics.brier(labels, probabilities, weights)
        found |= {OUT_OF_BAG[name]: error} if settings.train.model == "forest" else {}
        found["threshold"] = predictor.decider.threshold(size)
        scores[name] = {key: value and round(value, DIGITS) for key, value in found.items()}
        lines.append(curves(name, labels, probabilities, weights, positive))
    plots = {key: pd.concat([line[key] for line in lines], ignore_index=True) for key in lines[0]}
    pairs = pd.MultiIndex.from_product([data.classes] * 2, names=["actual", "predicted"]).to_frame(
        index=False
    )
    plots["confusion"] = pairs.assign(rows=metrics.confusion(labels, read["balanced"][1], size).ravel())
    return Scored(scores, plots, trained["balanced"][0])


def _trained(
    frame: pd.DataFrame, real: Validated, features: Features, settings: Settings
) -> tuple[Predictor, float | None]:
    """The model, and a forest's out-of-bag error."""
    model, size = settings.train.model, len(real.classes)
    labels, weights = _labels(frame, real), features.weights(frame)
    positive = metrics.positive_class(settings.train.positive, real.classes, np.bincount(real.labels))
    estimator = models.fit(model, features.matrix(frame, model), labels, weights, settings, out_of_bag=True)
    error = models.take_out_of_bag_error(estimator, labels) if model == "forest" else None

    def held() -> Held:
        return held_outputs(real, model, settings)

    shares = np.bincount(real.labels, features.weights(real.table.first)), np.bincount(labels, weights, size)
    made = decider(estimator, *shares, held, settings.train.threshold, positive)
    return Predictor(model, estimator, features, made, real.classes), error


def _validated(real: pd.DataFrame, features: Features, time: Any) -> Validated:
    """The real rows in their own units again, so that folds round whole numbers as the release did."""
    transform = features.transform
    time = time if time is None else find_column(time, real.columns)
    used = [
        c for c in transform.columns if c.name in real and (c.role not in ("id", "carried") or c.name == time)
    ]
    roles = {c.name: c.role for c in used}
    frame = real[list(roles)].reset_index(drop=True)
    for item in transform.numbers if features.scaled else ():
        low, high = item.low or 0.0, item.high or 0.0
        values = frame[item.name].to_numpy(np.float64, na_value=np.nan) * (high - low) + low
        frame[item.name] = values.round() if item.role == "integer" else values
    classes, labels, _ = read_labels(frame[transform.target])
    return Validated("the release", Table.of(frame), roles, classes, labels, failures.collect([]), time=time)


def _labels(frame: pd.DataFrame, real: Validated) -> Codes:
    if not len(frame):
        return np.empty(0, np.int32)
    names, labels, _ = read_labels(frame[real.named("target")[0]])
    number: dict[Any, int] = {name: label for label, name in enumerate(real.classes)}
    if unknown := [name for name in names if name not in number]:
        raise DataError(f"The test rows have the class {listing(unknown)}, which the training rows lack.")
    return np.array([number[name] for name in names], np.int32)[labels]
