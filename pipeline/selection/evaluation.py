"""Balance one fold as each candidate would, fit the models on it, and predict its test rows."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Codes, Floats
from ..errors import DataError, SettingsError, error_context
from ..modeling.decisions import Priors
from ..modeling.features import Examples, MatrixKind
from ..modeling.folds import FoldData
from ..modeling.models import ModelSpec
from ..modeling.protocols import gives_probabilities, outputs, own_decisions, routes_weights_past
from ..settings import Settings
from .candidates import Candidate
from .samplers import resample


class Judge(NamedTuple):
    """A model that scores the candidates, with the settings that it is fitted by."""

    model: ModelSpec
    settings: Settings


class FoldPredictions(NamedTuple):
    """What one model said of a fold's test rows."""

    outputs: Floats
    decisions: Codes  # the model's own
    priors: Priors


class FoldResult(NamedTuple):
    """One candidate in one fold."""

    passed: bool  # the fidelity check
    error: str | None = None  # why the candidate could not be tried
    predictions: Sequence[FoldPredictions] = ()  # of each model


def evaluate(fold: FoldData, candidate: Candidate, judges: Sequence[Judge], settings: Settings) -> FoldResult:
    """Try a candidate. A fold without test rows gives only the check's verdict.

    A model that cannot be fitted on the real rows is an error. Any other failure is the candidate's alone.
    """
    try:
        passed, examples = _balance(fold, candidate, settings.changed(**candidate.changes))
    except DataError as error:
        return FoldResult(False, str(error))
    if not fold.test.any():
        return FoldResult(passed)
    predict = _predict_with_class_weights if candidate.kind == "weighted" else _predict
    try:
        return FoldResult(passed, None, [predict(fold, one, examples(one.model.kind)) for one in judges])
    except SettingsError as error:
        if candidate.kind == "plain":
            raise
        return FoldResult(False, str(error))


def _balance(
    fold: FoldData, candidate: Candidate, settings: Settings
) -> tuple[bool, Callable[[MatrixKind], Examples]]:
    """The check's verdict, and the way to the balanced rows in each model's form."""
    if candidate.sampler is not None:
        resampled = resample(fold, candidate.sampler, settings.seed)
        return resampled.passes(settings), resampled.examples
    run = fold.balance(settings)
    return candidate.kind != "sampled" or run.fidelity.verdict.passed, partial(fold.balanced, run)


def _predict(fold: FoldData, judge: Judge, train: Examples) -> FoldPredictions:
    real = fold.real(judge.model.kind)
    estimator = judge.model.fit(train, judge.settings, real.where(fold.validation))
    test = real.where(fold.test)
    with error_context(f"The model {judge.model.name} could not predict"):
        found = outputs(estimator, test.X)
        decisions = own_decisions(estimator, test.X, found)
    known = fold.run.dataset.labels >= 0
    priors = Priors(
        np.bincount(real.y[known], real.weights[known]),
        np.bincount(train.y, train.weights),
        not gives_probabilities(estimator),
    )
    return FoldPredictions(found, decisions, priors)


def _predict_with_class_weights(fold: FoldData, judge: Judge, train: Examples) -> FoldPredictions:
    """Every class gets the same total weight."""
    refusal = SettingsError(f"{judge.model.name} takes no sample weights.")
    if routes_weights_past(judge.model.prototype):
        raise refusal
    totals = np.bincount(train.y, train.weights)
    weighted = train._replace(weights=train.weights / np.where(totals, totals, 1)[train.y])
    try:
        with warnings.catch_warnings():
            # CalibratedClassifierCV only warns if the weights do not reach its estimator.
            warnings.filterwarnings("error", ".*does not appear to accept sample_weight")
            return _predict(fold, judge, weighted)
    except SettingsError as error:
        raise refusal from error
