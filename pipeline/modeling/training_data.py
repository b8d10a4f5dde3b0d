"""A release's rows as a model's matrices, and the calibration of a model fitted on them."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from .._utils import threads
from ..io.names import find_column
from ..settings import Settings
from ..steps.layout import TrainingLayout
from ..steps.validate import validate
from ..validation.labels import labels_among
from ..validation.validated import Validated
from .calibration import OutOfFoldPredictions
from .decisions import Priors, fit_decision_rule, objective_of
from .features import Examples, Features, MatrixKind
from .metrics import Scorer
from .models import ModelSpec, gives_probabilities, outputs
from .out_of_fold import model_out_of_fold
from .predictor import Predictor


class Tables(Protocol):
    """The tables of a release."""

    @property
    def train(self) -> pd.DataFrame: ...
    @property
    def unbalanced(self) -> pd.DataFrame: ...
    @property
    def validation(self) -> pd.DataFrame: ...
    @property
    def test(self) -> pd.DataFrame: ...


class TrainingData:
    """A release's rows, ready for a model's `fit`, as `Release.matrices` returns them.

    Each set of rows has a matrix `X`, class numbers `y` that index `Release.classes`, and sample `weights`.

    Attributes
    ----------
    train : Examples
        The balanced rows.
    validation : Examples
        Real rows for early stopping. There are none unless `split.validation_size` is set.
    test : Examples
        Real rows for the final score.
    unbalanced : Examples
        The real training rows before any was deleted, for fitting a baseline.
    """

    def __init__(self, tables: Tables, layout: TrainingLayout, settings: Settings, kind: MatrixKind) -> None:
        """`settings` are those that made the release, as calibration may have to balance folds again."""
        self._tables, self._layout, self._settings, self._kind = tables, layout, settings, kind
        self._features = Features.fit(tables.unbalanced, layout.transform, layout.normalized)
        self.train, self.validation, self.test, self.unbalanced = map(
            self._examples, (tables.train, tables.validation, tables.test, tables.unbalanced)
        )

    def _examples(self, frame: pd.DataFrame) -> Examples:
        labels = labels_among(
            frame[self._layout.transform.target], self._layout.classes, "a table", "the release"
        )
        return self._features.examples(frame, labels, self._kind)

    def calibrate(self, estimator: Any, threshold: str | float = "tuned", positive: Any = None) -> Predictor:
        """Calibrate an estimator that was fitted on `train`, and set its threshold.

        Both are done on the validation rows. If the release has none of some class, they are done out of
        fold instead, by fitting up to five copies of the estimator.

        Parameters
        ----------
        estimator : classifier
            A fitted estimator with `predict_proba` or `decision_function`.
        threshold : str or float, default='tuned'
            Any value of the setting `threshold`, such as 'cost:20' or 'recall_at_precision:0.8'.
        positive : class label, default=None
            The class, of two, that the threshold is about. None is the rarer one.

        Returns
        -------
        Predictor
            It gives probabilities at the real prevalence, and can be saved for `steelyard predict`.
        """
        settings = self._settings.changed(threshold=threshold, positive=positive, model=estimator)
        model = replace(ModelSpec.of(settings.train.model), kind=self._kind)
        return self.predictor(estimator, model, settings, self.train)

    def scorer(self, settings: Settings) -> Scorer:
        """The scorer for the objective that the settings' threshold aims at."""
        objective = objective_of(settings.train.threshold, len(self._layout.classes))
        return Scorer.of(
            self._layout.classes, np.bincount(self.unbalanced.y), settings.train.positive, objective
        )

    def predictor(self, estimator: Any, model: ModelSpec, settings: Settings, seen: Examples) -> Predictor:
        """Calibrate an estimator that was fitted on the rows `seen`, which `settings` describe."""
        size, held = len(self._layout.classes), self.validation

        def held_out() -> OutOfFoldPredictions:
            if np.bincount(held.y, held.weights, size).all():
                return OutOfFoldPredictions(outputs(estimator, held.X), held.y, held.weights)
            real = _validate_release(self._tables.unbalanced, self._features, settings.split.time)
            return model_out_of_fold(real, model, settings)

        real, trained = (np.bincount(rows.y, rows.weights, size) for rows in (self.unbalanced, seen))
        priors = Priors(real, trained, not gives_probabilities(estimator))
        with threads.limit(settings.run.threads):
            rule = fit_decision_rule(priors, held_out, settings.train.threshold, self.scorer(settings))
        return Predictor(model.name, estimator, self._features, self._kind, rule, self._layout)


def _validate_release(real: pd.DataFrame, features: Features, time: Any) -> Validated:
    """Validate a release's real rows, in their own units so that folds round whole numbers as it did."""
    transform, time = features.transform, time if time is None else find_column(time, real.columns)
    used = (
        c for c in transform.columns if c.name in real and (c.role not in ("id", "carried") or c.name == time)
    )
    roles = {item.name: item.role for item in used}
    frame = real[list(roles)].copy(deep=False)
    for item in transform.numbers if features.scaled else ():
        frame[item.name] = item.unscaled(frame[item.name])
    return validate(frame, Settings().changed(target=transform.target, time=time), None, known_roles=roles)
