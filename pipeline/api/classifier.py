"""`steelyard.BalancedClassifier`: balancing inside `fit`, where it cannot leak into cross-validation."""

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

from .._utils import threads
from .._utils.arrays import Floats, is_sparse
from ..errors import DataError, SettingsError
from ..modeling.calibration import OutOfFoldPredictions
from ..modeling.decisions import DecisionRule, check_threshold, fit_decision_rule
from ..modeling.folds import FoldData
from ..modeling.metrics import positive_class
from ..modeling.models import outputs
from ..modeling.out_of_fold import out_of_fold
from ..settings import Settings
from ..steps.run import Run
from ..validation.roles import given_roles
from ..validation.validated import Validated
from . import containers
from .balancer import Balancer


def _ranks(classifier: "BalancedClassifier") -> bool:
    estimator = getattr(classifier, "estimator_", classifier.estimator)
    return hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")


class BalancedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fit a classifier on balanced rows, and give probabilities at the real prevalence.

    Balancing happens inside `fit`, so a Pipeline, `cross_val_score` or `GridSearchCV` scores real rows only.

    Parameters
    ----------
    estimator : classifier
        Any scikit-learn classifier. It sees every column but those that `balancer` names as `id` or `weight`.
    balancer : Balancer, default=None
        How to balance. None is `Balancer()`.
    threshold : {'balanced', 'tuned'} or float, default='balanced'
        How `predict` decides: as the estimator does, by the best G-mean on real out-of-fold rows, or
        from this probability of the positive class on.
    positive : class label, default=None
        The class, of two, that the threshold is about. None is the rarer one.
    calibrate : bool, default=True
        Calibrate probabilities on real out-of-fold rows, with up to five more fits. False only shifts
        the prior.

    Attributes
    ----------
    estimator_ : classifier
        The estimator, fitted on the balanced rows.
    balancer_ : Balancer
        The balancer that made them.
    classes_ : ndarray of shape (n_classes,)
        The class labels, in the order of the columns of `predict_proba`.
    threshold_ : float or None
        The calibrated probability at which the decision turns. None with more than two classes.
    hidden_columns_ : list
        The columns that are dropped before the estimator.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from steelyard import BalancedClassifier
    >>> X, y = make_classification(1000, weights=[0.9], random_state=0)
    >>> model = BalancedClassifier(LogisticRegression()).fit(X, y)
    >>> round(float(model.predict_proba(X)[:, 1].mean()), 1)
    0.1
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
        """Set parameters. A grid may name `balancer__method` even if `balancer` was left as None."""
        if params.get("balancer", self.balancer) is None and any(n.startswith("balancer__") for n in params):
            params["balancer"] = Balancer()
        return super().set_params(**params)  # type: ignore[no-any-return]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Balance X and y, fit the estimator on the result, and calibrate it.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            The class of each row.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. A synthetic row has the weight of its base row.

        Returns
        -------
        self
        """
        threshold = Settings().changed(threshold=self.threshold).train.threshold
        if not isinstance(self.balancer, Balancer | None):
            raise SettingsError(f"balancer must be a steelyard.Balancer, not {type(self.balancer).__name__}.")
        if threshold != "balanced" and not _ranks(self):
            raise SettingsError("A threshold needs an estimator with predict_proba or decision_function.")
        containers.check_aligned(X, y, "y")
        containers.check_aligned(X, sample_weight, "sample_weight")
        X, y = self._checked(X, reset=True), column_or_1d(y, warn=True)
        if y.dtype != object:
            check_classification_targets(y)
        self.balancer_ = Balancer() if self.balancer is None else clone(self.balancer)
        X_balanced = self.balancer_.fit_resample(X, y)[0]
        run = self.balancer_._fitted._run
        data = run.data
        check_threshold(threshold, len(data.classes))
        named = given_roles(run.settings, data.roles, data.name)
        self.hidden_columns_ = [name for name in data.named("id", "weight") if name in named]
        weights = self._weights(X, sample_weight, data)
        spelled = y[containers.spelling_rows(pd.Series(y), data.classes, data.labels)]

        def fit_on(balanced: Any, run: Run) -> Any:
            extra = {} if weights is None else {_weight_keyword(self.estimator): weights[run.source_rows]}
            estimator = clone(self.estimator)
            estimator.fit(containers.drop(balanced, self.hidden_columns_), spelled[run.kept_labels], **extra)
            return estimator

        def predict(fold: FoldData) -> Floats:
            with threads.limit(run.settings.run.threads):
                part = fold.balance(run.chosen_settings, in_one_piece=True)
            unseen = containers.drop(containers.take(X, np.flatnonzero(fold.test)), self.hidden_columns_)
            return outputs(fit_on(containers.balanced_like(X, part), part), unseen)

        self.estimator_ = fit_on(X_balanced, run)
        # Some estimators, such as XGBoost's, call False and True 0 and 1.
        self.classes_ = self.estimator_.classes_ if y.dtype != bool else np.unique(y)
        column = pd.Index(self.classes_).get_indexer(pd.Index(spelled)).astype(np.int32)  # of each class
        labels, own = column[data.labels], np.ones(len(y)) if weights is None else weights
        positive = positive_class(self.positive, self.classes_.tolist(), np.bincount(labels))

        def predictions() -> OutOfFoldPredictions:
            found = out_of_fold(predict, data, own, run.settings.seed)
            return found._replace(labels=column[found.labels])

        self.decision_rule_ = DecisionRule(positive)
        if _ranks(self):
            rows = self.balancer_.source_rows_
            shares = np.bincount(labels, own), np.bincount(labels[rows], own[rows], len(self.classes_))
            self.decision_rule_ = fit_decision_rule(
                self.estimator_, *shares, predictions, threshold, positive, calibrating=self.calibrate
            )
        self.threshold_ = self.decision_rule_.effective_threshold(len(self.classes_))
        return self

    @available_if(_ranks)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Estimate each class's probability at the real prevalence.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that `fit` was given.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        visible = self._visible(X)
        return self.decision_rule_.probabilities(outputs(self.estimator_, visible))

    def predict(self, X: Any) -> NDArray[Any]:
        """Decide each row's class by `threshold`. That is often not the likeliest class of `predict_proba`.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that `fit` was given.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        visible = self._visible(X)
        if self.decision_rule_.defers:
            predicted = np.asarray(self.estimator_.predict(visible))
            return predicted.astype(bool) if self.classes_.dtype == bool else predicted
        return np.asarray(self.classes_[self.decision_rule_.decisions(outputs(self.estimator_, visible))])

    def _checked(self, X: Any, reset: bool) -> Any:
        if not containers.is_frame(X):
            text = _has_text(X)
            options = {"accept_sparse": ["csr", "csc"], "ensure_all_finite": "allow-nan"}
            X = np.asarray(X, object) if text else X
            X = check_array(X, dtype=None if text else "numeric", ensure_min_samples=1 + reset, **options)
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _visible(self, X: Any) -> Any:
        check_is_fitted(self, "decision_rule_")
        return containers.drop(self._checked(X, reset=False), self.hidden_columns_)

    def _weights(self, X: Any, given: Any, data: Validated) -> Floats | None:
        rows = len(data.labels)
        columns = [name for name in data.named("weight") if name in self.hidden_columns_]
        if given is None and not columns:
            return None
        weights = np.ones(rows) if given is None else np.asarray(given, np.float64)
        if weights.shape != (rows,) or not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
            raise DataError(
                f"sample_weight needs a weight of 0 or more for each of {rows:,} rows, not all zero."
            )
        return weights * containers.as_pandas(X)[columns[0]].to_numpy(np.float64) if columns else weights

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Open pickles of earlier versions too: see `steelyard.training`."""
        if "decider_" in state:
            state["decision_rule_"] = DecisionRule(*vars(state.pop("decider_")).values())
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        tags.input_tags.pairwise = False
        tags.classifier_tags.multi_class = not inner.classifier_tags or inner.classifier_tags.multi_class
        return tags


def _weight_keyword(estimator: Any) -> str:
    """The keyword by which an estimator takes sample weights. A Pipeline needs its last step's name in it."""
    if isinstance(estimator, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    return "sample_weight"


def _has_text(X: Any) -> bool:
    cells = np.asarray([] if is_sparse(X) else X)
    return cells.dtype.kind == "U" or (cells.dtype == object and any(isinstance(c, str) for c in cells.flat))
