"""Predict real rows out of fold, for calibrating a model and tuning its threshold."""

from collections.abc import Callable, Sequence

import numpy as np

from .._utils.arrays import Floats, count_codes
from ..blocks.frames import to_memory
from ..preprocessing.relations import Relations
from ..preprocessing.splitting import Fold
from ..settings import Settings
from ..validation.validated import Validated
from .calibration import OutOfFoldPredictions
from .features import weights_of
from .folds import FoldData, folds_of
from .models import ModelSpec
from .protocols import outputs

INNER_FOLDS = 5
ENOUGH_ROWS = 300  # no more folds are fitted once every class has this many out-of-fold rows


def inner_folds(data: Validated, seed: int) -> list[Fold]:
    """The folds that calibrate. By time, the latest come first, as they are most like the model."""
    folds = folds_of(Relations(data).splitter(), INNER_FOLDS, seed)[0]
    return folds if data.time is None else folds[::-1]


def out_of_fold(
    predict: Callable[[FoldData], Floats],
    data: Validated,
    folds: Sequence[Fold],
    weights: Floats,
) -> OutOfFoldPredictions:
    """Collect a model's outputs for real rows that neither balancing nor fitting has seen.

    `predict(fold)` balances the fold's training rows, fits on them, and returns the outputs for its test
    rows.
    """
    labels = data.labels
    size = len(data.classes)
    parts = [OutOfFoldPredictions.none(size)]
    seen = np.zeros(size, np.int64)
    for fold in folds:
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
    return out_of_fold(predict, data, inner_folds(data, settings.seed), weights)
