"""Predict real rows out of fold, for calibrating a model and tuning its threshold."""

from collections.abc import Callable

import numpy as np

from .._utils.arrays import Floats, count_codes
from ..blocks.frames import to_memory
from ..preprocessing.relations import Relations
from ..settings import Settings
from ..validation.validated import Validated
from .calibration import OutOfFoldPredictions
from .features import weights_of
from .folds import FoldData, folds_of
from .models import ModelSpec, outputs

INNER_FOLDS = 5
ENOUGH_ROWS = 300  # no more folds are fitted once every class has this many out-of-fold rows


def out_of_fold(
    predict: Callable[[FoldData], Floats], relations: Relations, weights: Floats, seed: int
) -> OutOfFoldPredictions:
    """Collect a model's outputs for real rows that neither balancing nor fitting has seen.

    `predict(fold)` balances the fold's training rows, fits on them, and returns the outputs for its test
    rows.
    """
    data, splitter = relations.data, relations.splitter()
    labels, size = data.labels, len(data.classes)
    parts, seen = [OutOfFoldPredictions.none(size)], np.zeros(size, np.int64)
    folds = folds_of(splitter, INNER_FOLDS, seed)[0]
    for fold in folds if splitter.times is None else reversed(folds):  # the latest are most like the model
        left = (labels >= 0) & ~fold.test & ~fold.unused
        if seen.min() < ENOUGH_ROWS and np.bincount(labels[left], weights[left]).all():
            rows = np.flatnonzero(fold.test)
            found = predict(FoldData(data, fold))
            parts.append(OutOfFoldPredictions(found, labels[rows], weights[rows], positions=rows))
            seen += count_codes(labels[fold.test], size)
    return OutOfFoldPredictions.join(parts)


def model_out_of_fold(data: Validated, model: ModelSpec, settings: Settings) -> OutOfFoldPredictions:
    """`out_of_fold` for a model that the settings name."""

    def predict(fold: FoldData) -> Floats:
        estimator = model.fit(fold.balanced(fold.balance(settings), model.kind), settings)
        return outputs(estimator, fold.real(model.kind).where(fold.test).X)

    weights = weights_of(to_memory(data.table), data.named("weight"))
    return out_of_fold(predict, Relations(data), weights, settings.seed)
