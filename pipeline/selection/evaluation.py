"""Balance one fold as each candidate would, fit the models on it, and predict its test rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Codes
from ..errors import DataError, SettingsError
from ..modeling.calibration import OutOfFoldPredictions
from ..modeling.decisions import Priors
from ..modeling.folds import FoldData
from ..modeling.models import ModelSpec, gives_probabilities, outputs, own_decisions
from ..settings import Settings
from .candidates import Candidate


class FoldPredictions(NamedTuple):
    """What one model said of a fold's test rows."""

    rows: OutOfFoldPredictions
    decisions: Codes  # the model's own
    priors: Priors


class FoldResult(NamedTuple):
    """One candidate in one fold."""

    passed: bool  # the fidelity check
    error: str | None = None  # why the candidate could not be tried
    predictions: Sequence[FoldPredictions] = ()  # of each model


def evaluate(
    fold: FoldData, candidate: Candidate, models: Sequence[ModelSpec], settings: Settings
) -> FoldResult:
    """Try a candidate. A fold without test rows gives only the check's verdict."""
    own = settings.changed(**candidate.changes)
    try:
        run = fold.balance(own)
    except DataError as error:
        return FoldResult(False, str(error))
    predictions = []
    for model in models if fold.test.any() else ():
        real, train = fold.real(model.kind), fold.balanced(run, model.kind)
        if candidate.kind == "weighted":  # every class gets the same total weight
            totals = np.bincount(train.y, train.weights)
            train = train._replace(weights=train.weights / np.where(totals, totals, 1)[train.y])
        try:
            estimator, test = model.fit(train, own, real.where(fold.validation)), real.where(fold.test)
        except SettingsError as error:
            if candidate.kind != "weighted":
                raise
            return FoldResult(False, str(error))
        found, known = outputs(estimator, test.X), run.dataset.labels >= 0
        shares = np.bincount(real.y[known], real.weights[known]), np.bincount(train.y, train.weights)
        rows = OutOfFoldPredictions(found, test.y, test.weights)
        priors = Priors(*shares, not gives_probabilities(estimator))
        predictions.append(FoldPredictions(rows, own_decisions(estimator, test.X, found), priors))
    return FoldResult(candidate.kind != "sampled" or run.fidelity.verdict.passed, None, predictions)
