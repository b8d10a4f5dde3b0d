"""`steelyard.BalancedClassifier`: balancing inside `fit`, where it cannot leak into cross-validation."""

import re
from copy import deepcopy
from functools import partial
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import check_array, column_or_1d, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from .._utils.arrays import Floats, is_sparse
from ..errors import DataError, SettingsError
from ..modeling.calibration import OutOfFoldPredictions
from ..modeling.decisions import DecisionRule, Priors, fit_decision_rule, objective_of
from ..modeling.folds import FoldData
from ..modeling.metrics import Scorer
from ..modeling.out_of_fold import out_of_fold
from ..modeling.protocols import gives_probabilities, outputs, weight_keyword
from ..preprocessing.relations import Relations, number_values
from ..settings import Settings
from ..validation.roles import given_roles
from ..validation.validated import Validated
from . import containers
from .balancer import Balancer
from .draws import AveragedClassifier, Draw, Drawer, reseeded


class Sampler(Protocol):
    """A sampler with imbalanced-learn's interface."""

    def fit_resample(self, X: Any, y: Any) -> Any: ...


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
    balancer : sampler, default=None
        A `Balancer`, or anything else with `fit_resample`. None is `Balancer()`.
    draws : int, default=1
        Balance this many times with different seeds, fit the estimator on each draw, and average them.
    threshold : str or float, default='balanced'
        How `predict` decides: 'balanced' as the estimator does; a number from that probability of the
        positive class on; or at the best threshold on real out-of-fold rows for 'tuned' (G-mean),
        'f_measure', 'cost:50', 'recall_at_precision:0.8' or 'precision_at_top:0.01'.
    positive : class label, default=None
        The class, of two, that the threshold is about. None is the rarer one.
    calibrate : bool, default=True
        Calibrate probabilities on real out-of-fold rows, with up to five more fits. False only shifts
        the prior.

    Attributes
    ----------
    estimator_ : classifier
        The estimator, fitted on the balanced rows. With several draws, it averages its `estimators`.
    balancer_ : sampler
        The balancer that made the first draw.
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
        balancer: Sampler | None = None,
        *,
        draws: int = 1,
        threshold: str | float = Settings.train.threshold,
        positive: Any = Settings.train.positive,
        calibrate: bool = True,
    ) -> None:
        self.estimator = estimator
        self.balancer = balancer
        self.draws = draws
        self.threshold = threshold
        self.positive = positive
        self.calibrate = calibrate

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A grid may name `balancer__method` even if `balancer` was left as None."""
        if params.get("balancer", self.balancer) is None and any(n.startswith("balancer__") for n in params):
            params["balancer"] = Balancer()
        return super().set_params(**params)  # type: ignore[no-any-return]

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Balance X and y, fit the estimator on the result, and calibrate it.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            The class of each row.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. A synthetic row has the weight of its base row.
        groups : array-like of shape (n_samples,), default=None
            Rows that share a value stay together in the folds that calibrate. They are also passed on to an
            estimator that cross-validates, such as GridSearchCV.
        **fit_params
            Passed on to every fit of the estimator. One that has a value for each row follows the rows, and
            `eval_set` stays as it is, but for the hidden columns.

        Returns
        -------
        self
        """
        threshold = Settings().changed(threshold=self.threshold).train.threshold
        if not (self.balancer is None or hasattr(self.balancer, "fit_resample")):
            raise SettingsError(
                f"balancer must have fit_resample, which {type(self.balancer).__name__} lacks."
            )
        if not isinstance(self.draws, int | np.integer) or self.draws < 1:
            raise SettingsError(f"draws is {self.draws!r}, but should be a whole number from 1.")
        if threshold != "balanced" and not _ranks(self):
            raise SettingsError("A threshold needs an estimator with predict_proba or decision_function.")
        containers.check_aligned(X, y, "y")
        containers.check_aligned(X, sample_weight, "sample_weight")
        containers.check_aligned(X, groups, "groups")
        X, y = self._checked(X, reset=True), column_or_1d(y, warn=True)
        if y.dtype != object:
            check_classification_targets(y)
        drawer = Drawer(Balancer() if self.balancer is None else self.balancer, X, y)
        self.balancer_, run, data = drawer.sampler, drawer.run, drawer.run.data
        objective = objective_of(threshold, len(data.classes))
        named = given_roles(run.settings, data.roles, data.name)
        self.hidden_columns_ = [name for name in data.named("id", "weight") if name in named]
        weights = self._weights(X, sample_weight, data)

        if groups is not None and np.shape(groups) != y.shape:
            raise DataError(f"groups needs one value for each of {len(y):,} rows.")
        if weights is not None:
            fit_params[weight_keyword(self.estimator)] = weights
        if groups is not None and (
            has_fit_parameter(self.estimator, "groups") or hasattr(self.estimator, "refit")
        ):
            fit_params["groups"] = groups

        def fit_on(fold: FoldData, final: bool) -> Any:
            members = []
            for number in range(self.draws):
                draw = drawer.first if final and not number else drawer.draw(fold, number)
                params = {
                    name: self._fit_param(name, v, draw, len(y), final) for name, v in fit_params.items()
                }
                members.append(reseeded(self.estimator, number))
                members[-1].fit(containers.drop(draw.X, self.hidden_columns_), draw.y, **params)
            return members[0] if self.draws == 1 else AveragedClassifier(members)

        def predict(fold: FoldData) -> Floats:
            unseen = containers.drop(containers.take(X, np.flatnonzero(fold.test)), self.hidden_columns_)
            return outputs(fit_on(fold, final=False), unseen)

        self.estimator_ = fit_on(FoldData(data), final=True)
        # Some estimators, such as XGBoost's, call False and True 0 and 1.
        self.classes_ = self.estimator_.classes_ if y.dtype != bool else np.unique(y)
        # Each class's column in the estimator's outputs.
        column = pd.Index(self.classes_).get_indexer(pd.Index(drawer.spelled)).astype(np.int32)
        labels, own = column[data.labels], np.ones(len(y)) if weights is None else weights
        scorer = Scorer.of(self.classes_.tolist(), np.bincount(labels), self.positive, objective)

        def predictions() -> OutOfFoldPredictions:
            relations = Relations(
                data, None if groups is None else number_values(pd.Series(np.asarray(groups)))
            )
            found = out_of_fold(predict, relations, own, run.settings.seed)
            return found._replace(labels=column[found.labels])

        self.decision_rule_ = DecisionRule(scorer.positive)
        if _ranks(self):
            drawn = pd.Index(self.classes_).get_indexer(pd.Index(drawer.first.y))
            followed = None if weights is None else weights[drawer.first.source_rows()]
            shares = np.bincount(labels, own), np.bincount(drawn, followed, len(self.classes_))
            priors = Priors(*shares, not gives_probabilities(self.estimator_))
            self.decision_rule_ = fit_decision_rule(priors, predictions, threshold, scorer, self.calibrate)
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
            predicted = np.ravel(self.estimator_.predict(visible))
            return predicted.astype(bool) if self.classes_.dtype == bool else predicted
        return np.asarray(self.classes_[self.decision_rule_.decisions(outputs(self.estimator_, visible))])

    def _fit_param(self, name: str, value: Any, draw: Draw, rows: int, final: bool) -> Any:
        """Adapt a fit parameter to a draw from so many `rows`."""
        name, hide = name.rpartition("__")[2], partial(containers.drop, names=self.hidden_columns_)
        if name == "eval_set" and isinstance(value, list | tuple):
            pairs = [value] if len(value) == 2 and not isinstance(value[0], list | tuple) else value
            return [(hide(pair[0]), *pair[1:]) if isinstance(pair, list | tuple) else pair for pair in pairs]
        if name in ("eval_X", "X_val"):
            return tuple(map(hide, value)) if isinstance(value, tuple) else hide(value)
        if name == "callbacks":  # which may record what they see
            return value if final else deepcopy(value)
        sized = len(value) if isinstance(value, list | tuple) else (*getattr(value, "shape", ()), None)[0]
        per_row = sized == rows and not re.search("^eval_|_val$|features?$", name)
        return containers.take(value, draw.source_rows()) if per_row else value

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
        super().__setstate__({"draws": 1} | state)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        tags.input_tags.pairwise = False
        tags.classifier_tags.multi_class = not inner.classifier_tags or inner.classifier_tags.multi_class
        return tags


def _has_text(X: Any) -> bool:
    cells = np.asarray([] if is_sparse(X) else X)
    return cells.dtype.kind == "U" or (cells.dtype == object and any(isinstance(c, str) for c in cells.flat))
