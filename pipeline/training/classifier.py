"""`steelyard.BalancedClassifier`: balancing inside `fit`, where no cross-validation can leak."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, column_or_1d, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..arrays import Codes, Floats, tally
from ..errors import DataError, SettingsError
from ..settings import Settings
from ..steps.relations import Relations, sparse_copies
from ..tables.roles import given_roles
from ..tables.splitting import Fold, Splitter
from . import containers
from .balancer import Balancer
from .calibration import Held
from .decisions import Decider, decider, refuse_threshold
from .folds import for_part, out_of_fold
from .metrics import positive_class
from .models import outputs


def _ranks(classifier: "BalancedClassifier") -> bool:
    estimator = getattr(classifier, "estimator_", classifier.estimator)
    return hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")


class BalancedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fit `estimator` on rows that `balancer` has balanced. It never sees the columns that the balancer
    names as `id` or `weight`, and always sees the others.

    `predict_proba` gives probabilities at the real prevalence, calibrated on real out-of-fold rows at the
    cost of up to five more fits; `calibrate=False` only shifts the prior. `threshold` decides `predict`:
    "balanced" (the estimator's own decisions), "tuned" (the best out-of-fold G-mean), or the probability
    from which a row is called `positive`, by default the rarer of two classes.
    """

    def __init__(
        self,
        estimator: Any,
        balancer: Balancer | None = None,
        *,
        threshold: str | float = Settings.train.threshold,
        positive: Any = Settings.train.positive,
        calibrate: bool = True,
    ) -> None:
        self.estimator = estimator
        self.balancer = balancer
        self.threshold = threshold
        self.positive = positive
        self.calibrate = calibrate

    def set_params(self, **params: Any) -> Self:
        """A grid may name `balancer__method` even if the balancer was left to its default."""
        if params.get("balancer", self.balancer) is None and any(n.startswith("balancer__") for n in params):
            params["balancer"] = Balancer()
        return super().set_params(**params)  # type: ignore[no-any-return]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A synthetic row has the weight of its seed."""
        threshold = Settings().changed(threshold=self.threshold).train.threshold
        if not isinstance(self.balancer, Balancer | None):
            raise SettingsError(f"balancer must be a steelyard.Balancer, not {type(self.balancer).__name__}.")
        if threshold != "balanced" and not _ranks(self):
            raise SettingsError("A threshold needs an estimator with predict_proba or decision_function.")
        containers.refuse_misaligned(X, y, "y")
        containers.refuse_misaligned(X, sample_weight, "sample_weight")
        X, y = self._checked(X, reset=True), column_or_1d(y, warn=True)
        if y.dtype != object:
            check_classification_targets(y)
        self.balancer_ = Balancer() if self.balancer is None else clone(self.balancer)
        balanced = self.balancer_.fit_resample(X, y)
        data = self.balancer_.outcome_.balanced.training.data
        refuse_threshold(threshold, len(data.classes))
        named = given_roles(self.balancer_.settings(), data.roles, data.name)
        self.hidden_columns_ = [name for name in data.named("id", "weight") if name in named]
        weights = self._weights(X, sample_weight, len(y))
        self.estimator_ = self._fitted(self.balancer_, balanced, weights)
        y = y[containers.spelling_rows(pd.Series(y), data.classes, data.labels)][data.labels]
        # Some estimators, such as XGBoost's, call False and True 0 and 1.
        known = self.estimator_.classes_
        self.classes_ = known if y.dtype != bool else np.unique(y)
        labels = pd.Index(self.classes_).get_indexer(pd.Index(y)).astype(np.int32)
        positive = positive_class(self.positive, self.classes_.tolist(), np.bincount(labels))
        self.decider_ = Decider(positive)
        if _ranks(self):
            own, rows = np.ones(len(y)) if weights is None else weights, self.balancer_.source_rows_
            self.decider_ = decider(
                self.estimator_,
                np.bincount(labels, own),
                np.bincount(labels[rows], own[rows], len(self.classes_)),
                lambda: self._out_of_fold(X, y, labels, weights),
                threshold,
                positive,
                calibrating=self.calibrate,
            )
        self.threshold_ = self.decider_.threshold(len(self.classes_))
        return self

    @available_if(_ranks)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        visible = self._visible(X)
        return self.decider_.probabilities(outputs(self.estimator_, visible))

    def predict(self, X: Any) -> NDArray[Any]:
        visible = self._visible(X)
        if self.decider_.defers:
            predicted = np.asarray(self.estimator_.predict(visible))
            return predicted.astype(bool) if self.classes_.dtype == bool else predicted
        return np.asarray(self.classes_[self.decider_.decisions(outputs(self.estimator_, visible))])

    def _checked(self, X: Any, reset: bool) -> Any:
        if not containers.is_frame(X):
            text = _has_text(X)
            X = check_array(
                np.asarray(X, object) if text else X,
                accept_sparse=["csr", "csc"],
                dtype=None if text else "numeric",
                ensure_all_finite="allow-nan",
                ensure_min_samples=2 if reset else 1,
            )
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _visible(self, X: Any) -> Any:
        check_is_fitted(self, "decider_")
        return containers.drop(self._checked(X, reset=False), self.hidden_columns_)

    def _weights(self, X: Any, given: Any, rows: int) -> Floats | None:
        data = self.balancer_.outcome_.balanced.training.data
        columns = [name for name in data.named("weight") if name in self.hidden_columns_]
        if given is None and not columns:
            return None
        weights = np.ones(rows) if given is None else np.asarray(given, np.float64)
        if weights.shape != (rows,) or not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
            raise DataError(
                f"sample_weight needs a weight of 0 or more for each of {rows:,} rows, not all zero."
            )
        return weights * containers.as_pandas(X)[columns[0]].to_numpy(np.float64) if columns else weights

    def _fitted(self, balancer: Balancer, balanced: tuple[Any, Any], weights: Floats | None) -> Any:
        X, y = balanced
        extra = {} if weights is None else {_weight_keyword(self.estimator): weights[balancer.source_rows_]}
        estimator = clone(self.estimator)
        estimator.fit(containers.drop(X, self.hidden_columns_), y, **extra)
        return estimator

    def _out_of_fold(self, X: Any, y: NDArray[Any], labels: Codes, weights: Floats | None) -> Held:
        """Folds are balanced as the whole was: with its IDs, and with what `method="auto"` chose."""
        outcome = self.balancer_.outcome_
        source, data = outcome.balanced.training.source, outcome.balanced.training.data
        chosen = outcome.balanced.choice["settings"] if outcome.balanced.choice else {}

        def read(fold: Fold) -> Floats:
            held = fold.test
            rows, left = np.flatnonzero(~held), tally(data.labels[~held], len(data.classes))
            counts = for_part(outcome.settings, data.classes, source.counts, left).oversample.counts
            changes = chosen | {"counts": counts, "enforce": False, "id": data.named("id")}
            balancer = clone(self.balancer_).set_params(**changes)
            balanced = balancer.fit_resample(containers.take(X, rows), y[rows])
            estimator = self._fitted(balancer, balanced, None if weights is None else weights[rows])
            unseen = containers.take(X, np.flatnonzero(held))
            return outputs(estimator, containers.drop(unseen, self.hidden_columns_))

        own = np.ones(len(y)) if weights is None else weights
        units = sparse_copies(X) if containers.is_sparse(X) else Relations(data).units
        return out_of_fold(read, Splitter(labels, units), own, outcome.settings.seed)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        tags.input_tags.pairwise = False
        tags.classifier_tags.multi_class = not inner.classifier_tags or inner.classifier_tags.multi_class
        return tags


def _weight_keyword(estimator: Any) -> str:
    """Unless metadata is routed, a Pipeline takes weights only in the name of a step: its last."""
    if isinstance(estimator, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    return "sample_weight"


def _has_text(X: Any) -> bool:
    cells = np.asarray([] if containers.is_sparse(X) else X)
    return cells.dtype.kind == "U" or (cells.dtype == object and any(isinstance(c, str) for c in cells.flat))
