"""A release's rows as a model's matrices, and the calibration of a model fitted on them."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from .._utils import threads
from .._utils.arrays import Floats, Positions
from ..io.names import find_column
from ..preprocessing.relations import number_values
from ..settings import Settings
from ..statistics.row_record import RowRecord
from ..steps.layout import TrainingLayout
from ..steps.validate import validate
from ..validation.labels import labels_among
from ..validation.validated import Validated
from .calibration import OutOfFoldPredictions
from .decisions import DecisionRule, Priors, fit_decision_rule, objective_of
from .features import Examples, Features, MatrixKind
from .history import TrainingHistory
from .intervals import Truth
from .metrics import Scorer, amounts_in
from .models import ModelSpec
from .out_of_fold import model_out_of_fold
from .predictor import Predictor
from .protocols import gives_probabilities, outputs

SAMPLED_ROWS = 20_000  # real training rows that show which outputs an estimator gives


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
    def units(self, name: str) -> Positions | None: ...


class Calibrated(NamedTuple):
    """A model, and its estimator's outputs for real rows. Those are computed once, when first asked for."""

    predictor: Predictor
    held_out: Callable[[], OutOfFoldPredictions]  # for the validation rows, or else out of fold
    on_training_rows: Callable[[], Floats]
    rule_for: Callable[[str | float], DecisionRule]  # any value of the setting `threshold`

    def tuned(self) -> "Calibrated":
        """The same model at the threshold that serves its objective best."""
        return self._replace(predictor=replace(self.predictor, decision_rule=self.rule_for("tuned")))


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

    def __init__(
        self,
        tables: Tables,
        layout: TrainingLayout,
        settings: Settings,
        kind: MatrixKind,
        record: RowRecord | None = None,
    ) -> None:
        """`settings` are those that made the release, as calibration may have to balance folds again.

        `record` is that of the release's input rows, so that a model can recognise those it was trained on.
        """
        self._record = record
        self._tables = tables
        self._layout = layout
        self._settings = settings
        self._kind = kind
        self._features = Features.fit(tables.unbalanced, layout.transform, layout.normalized)
        self.train = self._examples(tables.train)
        self.validation = self._examples(tables.validation)
        self.test = self._examples(tables.test)
        self.unbalanced = self._examples(tables.unbalanced)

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
            Any value of the setting `threshold`, such as 'cost:amount/5' or 'recall_at_precision:0.8'.
        positive : class label, default=None
            The class, of two, that the threshold is about. None is the rarer one.

        Returns
        -------
        Predictor
            It gives probabilities at the real prevalence, and can be saved for `steelyard predict`.
        """
        settings = self._settings.changed(
            threshold=threshold, positive=positive, model=estimator, params=None
        )
        model = replace(ModelSpec.of(settings.train.model), kind=self._kind)
        predictor = self.calibrated(estimator, model, settings, self.train).predictor
        if predictor.decision_rule.shortfall:
            warnings.warn(predictor.decision_rule.shortfall, stacklevel=2)
        return predictor

    def scorer(self, settings: Settings) -> Scorer:
        """The scorer for the objective that the settings' threshold aims at."""
        objective = objective_of(settings.train.threshold, len(self._layout.classes))
        return Scorer.of(
            self._layout.classes, np.bincount(self.unbalanced.y), settings.train.positive, objective
        )

    def truth(self, name: str, scorer: Scorer) -> Truth:
        """What scoring needs of the "unbalanced", "validation" or "test" rows."""
        frame: pd.DataFrame = getattr(self._tables, name)
        rows: Examples = getattr(self, name)
        transform = self._layout.transform
        amounts = amounts_in(frame, scorer.objective.column, transform if self._layout.normalized else None)
        units = self._tables.units(name)
        if units is None and transform.named("group"):
            units = number_values(frame[transform.named("group")[0]])
        return Truth(rows.y, rows.weights, amounts, units)

    @property
    def held_out_from(self) -> str:
        """The rows that set thresholds: "validation" if they have every class, and else "unbalanced"."""
        totals = np.bincount(self.validation.y, self.validation.weights, len(self._layout.classes))
        return "validation" if totals.all() else "unbalanced"

    def calibrated(self, estimator: Any, model: ModelSpec, settings: Settings, seen: Examples) -> Calibrated:
        """Calibrate an estimator that was fitted on the rows `seen`, which `settings` describe."""
        scorer = self.scorer(settings)
        truth = self.truth(self.held_out_from, scorer)
        in_folds = self.held_out_from != "validation"

        @cache
        def held_out() -> OutOfFoldPredictions:
            if in_folds:
                found = model_out_of_fold(self._real_rows, model, settings)
                rows = np.empty(0, np.int64) if found.positions is None else found.positions
            else:
                found = OutOfFoldPredictions(
                    outputs(estimator, self.validation.X), truth.labels, truth.weights
                )
                rows = np.arange(len(truth.labels))
            return found._replace(amounts=truth.where(rows).amounts, positions=rows)

        @cache
        def on_training_rows() -> Floats:
            count = len(self.unbalanced.y)
            sampled = np.arange(count) % (1 + count // SAMPLED_ROWS) == 0
            return outputs(
                estimator, self.unbalanced.where(sampled | (self.unbalanced.y != scorer.ordinary)).X
            )

        def rule_for(threshold: str | float) -> DecisionRule:
            priors = priors_of(estimator, self.unbalanced, seen)
            own = on_training_rows if in_folds else None
            with threads.limit(settings.run.threads):
                return fit_decision_rule(priors, held_out, threshold, scorer, on_training_rows=own)

        rule = rule_for(settings.train.threshold)
        predictor = Predictor(model.name, estimator, self._features, self._kind, rule, self._layout)
        trained_on = self._record and self._record.only("train", "validation")
        predictor = TrainingHistory.of(settings, scorer.ordinary, trained_on).attached_to(predictor)
        return Calibrated(predictor, held_out, on_training_rows, rule_for)

    @cached_property
    def _real_rows(self) -> Validated:
        units = self._tables.units("unbalanced")
        return validate_released(self._tables.unbalanced, units, self._layout, self._settings)


def priors_of(estimator: Any, real: Examples, seen: Examples) -> Priors:
    """The priors of an estimator that was fitted on the rows `seen`, which were made from the `real` ones."""
    totals = np.bincount(real.y, real.weights)
    return Priors(totals, np.bincount(seen.y, seen.weights, len(totals)), not gives_probabilities(estimator))


def validate_released(
    real: pd.DataFrame, units: Positions | None, layout: TrainingLayout, settings: Settings
) -> Validated:
    """Validate a release's real rows, in their own units so that balancing rounds whole numbers as it did."""
    transform = layout.transform
    time = None if settings.split.time is None else find_column(settings.split.time, real.columns)
    roles = {
        item.name: item.role
        for item in transform.columns
        if item.name in real and (item.role not in ("id", "carried") or item.name == time)
    }
    frame = real[list(roles)]
    if layout.normalized:
        frame = transform.unscaled(frame)
    data = validate(frame, Settings().changed(target=transform.target, time=time), None, known_roles=roles)
    links = None if units is None else number_values(pd.Series(units))
    return replace(data, links=links, entities=(), gap=settings.split.gap)
