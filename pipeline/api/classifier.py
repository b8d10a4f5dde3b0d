"""`steelyard.BalancedClassifier`: balancing inside `fit`, where it cannot leak into cross-validation."""

import warnings
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import check_array, column_or_1d, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils.arrays import Floats, is_sparse
from ..errors import DataError, SettingsError
from ..io.other_frames import in_memory
from ..modeling.calibration import OutOfFoldPredictions
from ..modeling.decisions import DecisionRule, fit_decision_rule, objective_of
from ..modeling.folds import FoldData, given_folds
from ..modeling.metrics import Scorer, amounts_in
from ..modeling.out_of_fold import inner_folds, out_of_fold
from ..modeling.protocols import outputs, requesting_weights, seeded, unfitted_copy
from ..preprocessing.relations import Relations, number_values
from ..settings import Settings
from ..validation.roles import given_roles
from ..validation.validated import Validated
from . import containers
from .balancer import Balancer, seed_from
from .draws import Drawer
from .fitting import Fitter, averaged
from .searches import check_nesting

OWN_ROWS = 20_000  # of its training rows are predicted, to see that a threshold is within the model's reach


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
        A search, such as GridSearchCV, is scored on real rows, with balancing inside its folds.
    balancer : sampler, default=None
        A `Balancer`, or anything else with `fit_resample`. None is `Balancer()`.
    draws : int, default=1
        Balance this many times with different seeds, fit the estimator on each draw, and average them.
    threshold : str or float, default='balanced'
        How `predict` decides: 'balanced' as the estimator does; a number from that probability of the
        positive class on; or at the best threshold on real out-of-fold rows for 'tuned' (G-mean),
        'f_measure', 'cost:50', 'cost:amount/5', 'recall_at_precision:0.8' or 'precision_at_top:0.01'.
    positive : class label, default=None
        The class, of two, that the threshold is about. None is the rarer one.
    calibrate : bool, default=True
        Calibrate probabilities on real out-of-fold rows, with up to five more fits. False only shifts
        the prior.
    cv : splitter, iterable of (train, test) or int, default=None
        The folds that calibrate and set the threshold. None is five, with groups and copies whole.
    random_state : int or RandomState, default=None
        Sets each `random_state` of the balancer and the estimator that was left as None.

    Attributes
    ----------
    estimator_ : classifier
        The estimator, fitted on the balanced rows. With several draws, it averages its `estimators`.
    balancer_ : sampler
        The balancer that made the first draw.
    classes_ : ndarray of shape (n_classes,)
        The class labels, in the order of the columns of `predict_proba`.
    threshold_ : float or None
        The calibrated probability at which the decision turns. None with more than two classes, or with a
        cost by row.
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

    # Under metadata routing. Calibration must count rows as the estimator does, and keep groups whole.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

    def __init__(
        self,
        estimator: Any,
        balancer: Sampler | None = None,
        *,
        draws: int = 1,
        threshold: str | float = Settings.train.threshold,
        positive: Any = Settings.train.positive,
        calibrate: bool = True,
        cv: Any = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.balancer = balancer
        self.draws = draws
        self.threshold = threshold
        self.positive = positive
        self.calibrate = calibrate
        self.cv = cv
        self.random_state = random_state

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
            Rows that share a value stay together in the folds that calibrate. They are also given to `cv`,
            and to the splitter of an estimator that cross-validates, such as GridSearchCV.
        **fit_params
            Passed on to every fit of the estimator. One that has a value for each row follows the rows, and
            `eval_set` stays as it is, but for the hidden columns.

        Returns
        -------
        self
        """
        threshold = self._checked_threshold()
        for name, values in {"y": y, "sample_weight": sample_weight, "groups": groups}.items():
            containers.check_aligned(X, values, name)
        X = self._checked(X, reset=True)
        y = _checked_labels(y)
        if groups is not None and np.shape(groups) != y.shape:
            raise DataError(f"groups needs one value for each of {len(y):,} rows.")
        estimator = self.estimator
        balancer = Balancer() if self.balancer is None else self.balancer
        if self.random_state is not None:
            seed = seed_from(self.random_state)
            estimator = seeded(estimator, seed)
            balancer = seeded(balancer, seed)

        drawer = Drawer(balancer, X, y)
        data = drawer.data
        self.balancer_ = drawer.sampler
        named = given_roles(drawer.settings, data.roles, data.name)
        self.hidden_columns_ = [name for name in data.named("id", "weight") if name in named]
        weights = self._weights(X, sample_weight, data)
        if groups is None:
            groups = Relations(data).groups
        fitter = Fitter(drawer, self.hidden_columns_, weights, groups, fit_params)

        search = fitter.search(estimator)
        if search:
            estimator = search.best
        members = fitter.members(estimator, self.draws)
        self.estimator_ = averaged([search.around(member) for member in members] if search else members)
        self.classes_ = fitter.classes_of(self.estimator_)
        self.decision_rule_ = self._decision_rule(fitter, estimator, threshold)
        self.threshold_ = self.decision_rule_.effective_threshold(len(self.classes_))
        if self.decision_rule_.shortfall:
            warnings.warn(self.decision_rule_.shortfall, stacklevel=2)
        return self

    def _checked_threshold(self) -> str | float:
        """Check every parameter, and return the threshold as the settings read it."""
        threshold = Settings().changed(threshold=self.threshold).train.threshold
        if not (self.balancer is None or hasattr(self.balancer, "fit_resample")):
            raise SettingsError(
                f"balancer must have fit_resample, which {type(self.balancer).__name__} lacks."
            )
        if not isinstance(self.draws, int | np.integer) or self.draws < 1:
            raise SettingsError(f"draws is {self.draws!r}, but should be a whole number from 1.")
        check_nesting(self.estimator)
        return threshold

    def _decision_rule(self, fitter: Fitter, estimator: Any, threshold: str | float) -> DecisionRule:
        """Calibrate `estimator_` and set its threshold, by fitting copies of `estimator` in folds."""
        drawer = fitter.drawer
        labels = fitter.labels(self.estimator_)
        objective = objective_of(threshold, len(self.classes_))
        scorer = Scorer.of(self.classes_.tolist(), np.bincount(labels), self.positive, objective)
        if not _ranks(self):
            if threshold != "balanced":
                raise SettingsError("A threshold needs an estimator with predict_proba or decision_function.")
            return DecisionRule(scorer.positive)
        amounts = _amounts(drawer.X, objective.column)

        def predict(fold: FoldData) -> Floats:
            fitted = averaged(fitter.members(estimator, self.draws, fold))
            return outputs(fitted, fitter.visible(np.flatnonzero(fold.test)))

        def held_out() -> OutOfFoldPredictions:
            data = drawer.data
            if fitter.groups is not None:
                data = replace(data, links=number_values(pd.Series(np.asarray(fitter.groups))))
            if self.cv is None:
                folds = inner_folds(data, drawer.settings.seed)
            else:
                folds = given_folds(self.cv, drawer.X, data, fitter.groups)
            weights = np.ones(len(labels)) if fitter.weights is None else fitter.weights
            found = out_of_fold(predict, data, folds, weights)
            rows = np.empty(0, int) if found.positions is None else found.positions
            return found._replace(labels=labels[rows], amounts=None if amounts is None else amounts[rows])

        def on_training_rows() -> Floats:
            rows = np.linspace(0, len(labels) - 1, min(len(labels), OWN_ROWS)).astype(np.int64)
            return outputs(self.estimator_, fitter.visible(rows))

        priors = fitter.priors(self.estimator_, drawer.first)
        return fit_decision_rule(priors, held_out, threshold, scorer, self.calibrate, on_training_rows)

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
        X = in_memory(X)
        visible = self._visible(X)
        if self.decision_rule_.defers:
            predicted = np.ravel(self.estimator_.predict(visible))
            return predicted.astype(bool) if self.classes_.dtype == bool else predicted
        amounts = _amounts(X, self.decision_rule_.cost_column)
        decisions = self.decision_rule_.decisions(outputs(self.estimator_, visible), amounts)
        return np.asarray(self.classes_[decisions])

    def get_metadata_routing(self) -> MetadataRouter:
        """Under metadata routing, take weights and groups, and whatever else the estimator requests."""
        estimator = requesting_weights(unfitted_copy(self.estimator))
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))

    def _checked(self, X: Any, reset: bool) -> Any:
        X = in_memory(X)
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
        super().__setstate__({"draws": 1, "cv": None, "random_state": None} | state)

    def __sklearn_clone__(self) -> Self:
        """scikit-learn's own would refuse a CatBoostClassifier with `cat_features`."""
        params = {name: unfitted_copy(value) for name, value in self.get_params(deep=False).items()}
        bare = copy(self)  # without its parameters, but with its requests for metadata
        for name in params:
            setattr(bare, name, None)
        cloned: Self = BaseEstimator.__sklearn_clone__(bare)
        return cloned.set_params(**params)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if not hasattr(self.estimator, "__sklearn_tags__"):
            return tags
        inner = get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        tags.input_tags.pairwise = False
        tags.classifier_tags.multi_class = not inner.classifier_tags or inner.classifier_tags.multi_class
        return tags


def _checked_labels(y: Any) -> NDArray[Any]:
    """y as an array. Booleans and whole numbers that are held as objects get their own type."""
    labels: NDArray[Any] = column_or_1d(y, warn=True)
    if labels.dtype == object and pd.api.types.infer_dtype(labels, skipna=False) in ("boolean", "integer"):
        labels = np.array(labels.tolist())
    if labels.dtype != object:
        check_classification_targets(labels)
    return labels


def _amounts(X: Any, column: str | None) -> Floats | None:
    """What missing each row would cost, if the threshold names a column."""
    if column is None:
        return None
    if is_sparse(X):
        raise SettingsError(f"A cost by row reads the column {column!r}, so X should be a table or an array.")
    return amounts_in(containers.as_pandas(X), column)


def _has_text(X: Any) -> bool:
    cells = np.asarray([] if is_sparse(X) else X)
    return cells.dtype.kind == "U" or (cells.dtype == object and any(isinstance(c, str) for c in cells.flat))
