"""Predict real rows out of fold, for calibrating a model and tuning its threshold."""

from collections.abc import Callable

import numpy as np

from .._utils.arrays import Floats, count_codes
from ..blocks.frames import collect
from ..preprocessing.relations import Relations
from ..settings import Model, Settings
from ..validation.validated import Validated
from . import models
from .calibration import OutOfFoldPredictions
from .features import weights_of
from .folds import FoldData, folds_of

INNER_FOLDS = 5
ENOUGH_ROWS = 300  # no more folds are fitted once every class has this many out-of-fold rows


def out_of_fold(
    predict: Callable[[FoldData], Floats], data: Validated, weights: Floats, seed: int
) -> OutOfFoldPredictions:
    """Collect a model's outputs for real rows that neither balancing nor fitting has seen.

    `predict(fold)` balances the fold's training rows, fits on them, and returns the outputs for its test
    rows.
    """
    labels, size, splitter = data.labels, len(data.classes), Relations(data).splitter()
    parts, seen = [OutOfFoldPredictions.none(size)], np.zeros(size, np.int64)
    folds = folds_of(splitter, INNER_FOLDS, seed)[0]
    for fold in folds if splitter.times is None else reversed(folds):  # the latest are most like the model
        left = (labels >= 0) & ~fold.test & ~fold.unused
        if seen.min() < ENOUGH_ROWS and np.bincount(labels[left], weights[left]).all():
            parts.append(
                OutOfFoldPredictions(predict(FoldData(data, fold)), labels[fold.test], weights[fold.test])
            )
            seen += count_codes(labels[fold.test], size)
    return OutOfFoldPredictions(*map(np.concatenate, zip(*parts, strict=True)))


def model_out_of_fold(data: Validated, model: Model, settings: Settings) -> OutOfFoldPredictions:
    """`out_of_fold` for one of the train stage's models."""

    def predict(fold: FoldData) -> Floats:
        estimator = models.fit(model, *fold.balanced(fold.balance(settings), model), settings)
        return models.outputs(estimator, fold.real(model).where(fold.test).matrix)

    return out_of_fold(predict, data, weights_of(collect(data.table), data.named("weight")), settings.seed)
